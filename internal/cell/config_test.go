package cell

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/paths"
)

func loadConfig(t *testing.T, content string) (Config, error) {
	t.Helper()
	p := paths.Paths{ConfigHome: t.TempDir()}
	if err := errors.Join(os.Mkdir(p.Config(), 0o700), os.WriteFile(ConfigFile(p), []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
	return LoadConfig(p)
}

func TestNotifyAndOnLimitAreRead(t *testing.T) {
	for content, want := range map[string]string{
		"on_limit: Continue\nnotify:":                                       `continue [] []`,
		"notify: {run: [tell, 'a b', 1.10, '']}":                            ` ["tell" "a b" "1.10" ""] []`,
		"notify:\n  run:\n  - /My Tools/tell\n  events: [Done, ' blocked']": ` ["/My Tools/tell"] [done blocked]`,
	} {
		c, err := loadConfig(t, content)
		if got := fmt.Sprintf("%s %q %v", c.OnLimit, c.Notify.Run, c.Notify.Events); err != nil || got != want {
			t.Errorf("%q: got %s (%v)", content, got, err)
		}
	}
}

func TestABadNotifyIsRefusedWithItsLine(t *testing.T) {
	for content, says := range map[string]string{
		"notify: tell me":           ":1: notify: expected `run:",
		"notify: [tell]":            ":1: notify: expected `run:",
		"notify:\n  run: tell me":   ":2: run: no shell reads it",
		"notify:\n  run: [tell me]": "put a comma",
		"notify:\n  run: []":        ":2: run: it names no program",
		"notify:\n  run:":           "it names no program",
		"notify:\n  run: ['']":      "it names no program",
		"notify:\n  events: [done]": "it needs run",
		"notify:\n  run: [x]\n  events:\n  - done\n  - blokced": `:5: "blokced" is not an event; did you mean blocked?`,
		"notify: {run: [x], events: [spent]}":                   "they are launched, queued",
		"notify: {run: [x], events: done}":                      "expected a list",
		"notify: {run: [x], events: []}":                        "leave it out",
		"notify: {run: [x], event: [done]}":                     "did you mean events?",
		"notify: {run: [x], webhook: y}":                        "not webhook",
		"notify:\nrun: [x]":                                     ":2: run: it belongs under notify",
		"notify:\n  run: [x]\nevents: [done]":                   ":3: events: it belongs under notify",
		"on_limit: wait":                                        "neither hold nor continue",
	} {
		if _, err := loadConfig(t, content); !fault.Is(err, fault.BadCell) || !strings.Contains(err.Error(), says) {
			t.Errorf("%q: got %v, want %q", content, err, says)
		}
	}
}

func TestACellCannotNotify(t *testing.T) {
	c, err := load(t, "on_limit: HOLD\nnotify: {run: [x]}")
	if err != nil || c.OnLimit != Hold || !strings.Contains(c.Warning, "notify") {
		t.Errorf("got %+v (%v)", c, err)
	}
}
