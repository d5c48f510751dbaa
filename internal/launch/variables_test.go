package launch

import (
	"slices"
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/environ"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/membrane"
)

func TestAVariableIsMergedWithTheUsersAndNeverPassedOn(t *testing.T) {
	const ours = `{"plugin":["{files:url}"],"a":{"x":1}}`
	for name, c := range map[string]struct {
		merge             membrane.Merge
		users, ours, want string
	}{
		"none of theirs": {membrane.MergeJSON, "", ours, `{"plugin":["file:///f"],"a":{"x":1}}`},
		"theirs first":   {membrane.MergeJSON, `{"z":0,"a":{"x":0,"y":2}, /* mine */ "plugin":["p",],}`, ours, `{"z":0,"a":{"x":1,"y":2},"plugin":["p","file:///f"]}`},
		"words":          {membrane.MergeWords, "--a", "--b={dir}", "--a --b=/d"},
		"in its place":   {"", "theirs", "{dir}", "/d"},
	} {
		users := environment{}
		if c.users != "" {
			users.list = environ.List{"V=" + c.users}
		}
		env, err := users.withVariables([]membrane.Variable{{Name: "V", Value: c.ours, Merge: c.merge}}, membrane.Request{FilesDir: "/f", Dir: "/d"})
		if got := env.list.Get("V"); got != c.want || err != nil {
			t.Errorf("%s: got %s (%v), want %s", name, got, err, c.want)
		}
		if nested := env.withFormerVariables().list; !slices.Equal(nested, users.list) {
			t.Errorf("%s: a launch under it has %q", name, nested)
		}
		if nested := env.with("V=anew").withFormerVariables().list; !slices.Equal(nested, environ.List{"V=anew"}) {
			t.Errorf("%s: a launch that sets it anew has %q", name, nested)
		}
	}
	_, err := environment{list: environ.List{"V=hunter2"}}.withVariables([]membrane.Variable{{Name: "V", Value: "{}", Merge: membrane.MergeJSON}}, membrane.Request{})
	if !fault.Is(err, fault.Usage) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("for a value that is not JSON: %v", err)
	}
}
