package membrane

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/property"
)

func TestQuoteJSONIsAStringWithNoRawControls(t *testing.T) {
	property.Check(t, func(s property.Source) {
		text := s.Valid()
		var back string
		quoted := QuoteJSON(text)
		if json.Unmarshal([]byte(quoted), &back) != nil || back != text || strings.ContainsFunc(quoted, func(r rune) bool { return r < ' ' || r == 0x7f }) {
			t.Errorf("%q became %s", text, quoted)
		}
	})
}

func TestOnlyPlaceholdersAreFilled(t *testing.T) {
	r := Request{Hook: `say "{dir}"`, Dir: "/d", FilesDir: "/a b/#"}
	for template, want := range map[string]string{
		`${dir} $ {dir}`:                `${dir} $ /d`,
		`{hook}`:                        `say "{dir}"`,
		`{"a":{hook:json}}`:             `{"a":"say \"{dir}\""}`,
		`{files:url}/p.js`:              `file:///a%20b/%23/p.js`,
		`"{hook:escaped}!"`:             `"say \"{dir}\"!"`,
		`({event}) => {{dir}} {dir`:     `({event}) => {/d} {dir`,
		`{dir:other} {} {{{ {dir}{dir}`: `{dir:other} {} {{{ /d/d`,
	} {
		if got := r.Fill(template); got != want {
			t.Errorf("%s became %s, want %s", template, got, want)
		}
	}
}
