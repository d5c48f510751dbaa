package plain

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/spawn/spawn/internal/property"
)

func TestNothingThatComesOutCanAct(t *testing.T) {
	control := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
	property.Check(t, func(s property.Source) {
		text := s.Valid()
		encoded, _ := json.Marshal(text)
		for _, out := range []string{Text(s.Text()), Line(text), Visible(text), JSON(string(encoded))} {
			if strings.ContainsFunc(out, control) || !utf8.ValidString(out) {
				t.Errorf("%q came out", out)
			}
		}
		var back string
		if json.Unmarshal([]byte(JSON(string(encoded))), &back) != nil || back != text {
			t.Errorf("%q became %q in JSON", text, back)
		}
	})
}
