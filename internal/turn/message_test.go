package turn

import (
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/property"
	"github.com/spawn/spawn/membrane"
)

func TestMessageIsPastedSoThatItReadsAsText(t *testing.T) {
	for name, c := range map[string]struct {
		message Message
		shell   bool
		want    string
	}{
		"plain":                 {Message{Text: "fix it"}, false, "fix it"},
		"mark and last newline": {Message{Text: "\ufeffone\ntwo\n\n"}, false, "one\ntwo"},
		"a sign in front":       {Message{Text: "!ls"}, false, " !ls"},
		"a letter of any kind":  {Message{Text: "日本"}, false, "日本"},
		"a last word with @":    {Message{Text: "read @file"}, false, "read @file "},
		"a final backslash":     {Message{Text: `go on\`}, false, `go on\ `},
		"an earlier @":          {Message{Text: "read @file now"}, false, "read @file now"},
		"command":               {Message{Text: " /clear \n", Command: true}, false, "/clear"},
		"a path for a shell":    {Message{Text: "/bin/ls $HOME\n"}, true, "/bin/ls $HOME"},
		"at the limit":          {Message{Text: strings.Repeat("a", MaxText)}, false, strings.Repeat("a", MaxText)},
	} {
		if got, err := c.message.asText(membrane.Spec{Shell: c.shell}); err != nil || got != c.want {
			t.Errorf("%s: got %.40q and error %v, want %.40q", name, got, err, c.want)
		}
	}
}

func TestUnfitMessageIsAUsageError(t *testing.T) {
	for says, m := range map[string]Message{
		"over the limit":         {Text: strings.Repeat("a", MaxText+1)},
		"not UTF-8":              {Text: "caf\xe9"},
		"no text":                {Text: " \n\t"},
		"add --command":          {Text: "  /clear"},
		"is for a slash command": {Text: "clear", Command: true},
	} {
		if _, err := m.asText(membrane.Spec{}); !fault.Is(err, fault.Usage) || !strings.Contains(err.Error(), says) {
			t.Errorf("%.40q: got %v, want a usage error that says %q", m.Text, err, says)
		}
	}
}

func TestPastedTextHoldsNoKeyThatCouldEndThePaste(t *testing.T) {
	property.Check(t, func(s property.Source) {
		m := Message{Text: "a" + s.Valid()}
		if text, err := m.asText(membrane.Spec{Shell: s.IntN(2) == 0}); err != nil || strings.ContainsAny(text, "\x1b\u009b\r") {
			t.Errorf("%q: got %q and error %v", m.Text, text, err)
		}
	})
}
