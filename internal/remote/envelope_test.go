package remote

import (
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/property"
)

func TestEnvelopeIsPlainWordsAndOpensAsItWasSealed(t *testing.T) {
	words := regexp.MustCompile(`\A[\w -]+\z`)
	property.Check(t, func(s property.Source) {
		sent := Envelope{Host: s.Text(), Agent: s.IntN(2) == 0, Framed: s.IntN(2) == 0, Args: s.Texts()}
		sealed := sent.seal()
		if got, err := Open(sealed[2:]); err != nil || !reflect.DeepEqual(got, sent) || !words.MatchString(strings.Join(sealed, " ")) {
			t.Errorf("%q opened as %+v (%v), want %+v", sealed, got, err, sent)
		}
	})
	if _, err := Open([]string{"2", "x"}); ExitCode(1, err) != codeOtherVersion {
		t.Errorf("another version gives %v", err)
	}
}
