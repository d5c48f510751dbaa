package transcript

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spawn/spawn/membrane"
)

func TestEachEventOfADocumentIsTakenOnce(t *testing.T) {
	has := func(key string) map[string]string { return map[string]string{key: ".+"} }
	documents := Documents{Rules: membrane.Transcript{Records: "@this", Rules: []membrane.EventRule{
		{Event: membrane.Prompted, When: has("ask"), Text: "ask"},
		{Event: membrane.Spent, When: has("used"), Output: "used"},
		{Event: membrane.Acted, When: has("tool")},
		{Event: membrane.Finished, When: has("end")},
	}}}
	const a, b, c, end = `{"ask":"a"}`, `{"ask":"b"}`, `{"ask":"c"}`, `{"end":1}`
	for name, test := range map[string]struct {
		before, after []string
		want          string
	}{
		"nothing new":             {[]string{a, end}, []string{a, end}, ""},
		"the same prompt again":   {[]string{a, end}, []string{a, end, a, end}, "prompted a, finished"},
		"a record is filled in":   {[]string{a, `{"tool":1}`}, []string{a, `{"tool":1,"used":5,"end":1}`}, "spent 5, finished"},
		"a count grows":           {[]string{a, `{"used":2}`}, []string{a, `{"used":5}`, `{"used":1}`}, "spent 3, spent 1"},
		"a count moves":           {[]string{a, end, b, `{"used":2}`}, []string{b, `{"used":2}`}, ""},
		"old records are dropped": {[]string{a, end, b}, []string{b, end, c}, "finished, prompted c"},
		"a turn is taken back":    {[]string{a, end, b, end}, []string{a, end}, "rewound"},
		"and another follows":     {[]string{a, end, b, end}, []string{a, end, c, end}, "rewound, prompted c, finished"},
		"an end is taken out":     {[]string{a, end}, []string{a, b, end}, "prompted b, finished"},
		"it is empty for now":     {[]string{a, end}, nil, ""},
	} {
		t.Run(name, func(t *testing.T) {
			current := Current{Conversation: membrane.Conversation{ID: "id"}, Path: filepath.Join(t.TempDir(), "id.json")}
			var passage Passage
			for _, records := range [][]string{test.before, test.after} {
				err := os.WriteFile(current.Path, []byte("["+strings.Join(records, ",")+"]"), 0o600)
				if err == nil {
					passage, err = documents.Advance(t.Context(), passage.Next, current)
				}
				if err != nil {
					t.Fatal(err)
				}
			}
			var got []string
			for _, event := range passage.Events {
				words := []string{string(event.Kind), event.Text, fmt.Sprint(event.Usage.Output)}
				got = append(got, strings.Join(slices.DeleteFunc(words, func(w string) bool { return w == "" || w == "0" }), " "))
			}
			if strings.Join(got, ", ") != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}
