package membrane

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestAStatusFileIsFoundByItsPid(t *testing.T) {
	home, started := t.TempDir(), time.Now().Add(-time.Minute)
	write := func(path, content string, at time.Time) {
		path = filepath.Join(home, path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600), os.Chtimes(path, at, at)); err != nil {
			t.Fatal(err)
		}
	}
	write("run/1.json", `{"s":"busy","c":"a"}`, time.Now())
	write("run/2.json", `{"s":"busy","c":"b"}`, started.Add(-time.Hour))
	write("run/3.json", `{"s":"bu`, time.Now())
	write("chats/a/in.1.lock", "", time.Now())
	write("chats/b/in.11.lock", "", time.Now())
	write("logs/at-5-1.log", "in b\nin a\n"+strings.Repeat("chatter\n", 20000)+"in half", time.Now())
	write("logs/at-4-1.log", "in c\n", started.Add(-time.Hour))
	write("logs/at-6-11.log", "in b\n", time.Now())
	write("logs/at-7-2.log", "", time.Now())
	byLog := Base{Spec{Status: StatusFile{File: "logs/at-*-{pid}.log", Line: `^in (\w+)$`}}}
	byContent := Base{Spec{Status: StatusFile{File: "run/{pid}.json", Status: "s", Conversation: "c"}}}
	byPath := Base{Spec{Status: StatusFile{File: "chats/{id}/in.{pid}.lock"}}}
	for name, c := range map[string]struct {
		base  Base
		pid   int
		wasIn string
		want  string
	}{
		"its own":              {byContent, 1, "", "busy a"},
		"an earlier process's": {byContent, 2, "", " "},
		"half written":         {byContent, 3, "", " "},
		"where it was":         {byPath, 1, "a", " a"},
		"where it has moved":   {byPath, 1, "b", " a"},
		"the last in its log":  {byLog, 1, "b", " a"},
		"a log's first line":   {byLog, 11, "", " b"},
		"an empty log":         {byLog, 2, "a", " "},
		"nowhere":              {byPath, 4, "a", " "},
	} {
		signal, err := c.base.Observe(Process{PID: c.pid, Started: started, Home: home, Conversation: c.wasIn})
		if got := signal.Status + " " + signal.Conversation; got != c.want || err != nil {
			t.Errorf("%s: got %q (%v), want %q", name, got, err, c.want)
		}
	}
	for _, base := range []Base{byContent, byPath, byLog} {
		if holders, err := base.Holders(Conversation{ID: "a", Home: home}); len(holders) != 1 || holders[0].PID != 1 {
			t.Errorf("%s: its holders are %v (%v)", base.Spec.Status.File, holders, err)
		}
	}
}
