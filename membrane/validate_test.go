package membrane_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spawn/spawn/membrane"
)

func TestValidateChecksTheKeysOfTheInputBox(t *testing.T) {
	const box = `^>(.*)`
	for problem, input := range map[string]membrane.Input{
		"<nil>":                           {Box: box, Interrupt: []string{"Escape"}, Clear: []string{"C-u"}, Folded: `\[Pasted\]`},
		"input.clear: needs input.box":    {Clear: []string{"C-u"}},
		"input.folded: needs input.box":   {Folded: "x"},
		"input.interrupt: a key has no":   {Interrupt: []string{""}},
		"input.clear: a key has no":       {Box: box, Clear: []string{""}},
		"input.folded: error parsing":     {Box: box, Folded: "("},
		"input.folded: must not match an": {Box: box, Folded: "x*"},
	} {
		got := fmt.Sprint(membrane.Spec{Name: "acme", Binary: "acme", Input: input}.Validate())
		if !strings.HasPrefix(got, problem) {
			t.Errorf("got %s, want %s", got, problem)
		}
	}
}
