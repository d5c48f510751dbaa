package remote

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/property"
)

func TestEnvelopeIsPlainWordsAndOpensAsItWasSealed(t *testing.T) {
	word := regexp.MustCompile(`\A[\w-]+\z`)
	property.Check(t, func(s property.Source) {
		texts := append(s.Texts(), s.Text())
		sent := Envelope{Origin: caller.Origin{Host: s.Text(), Agent: s.IntN(2) == 0}, Verb: s.Text(), Request: Pack(texts), Framed: s.IntN(2) == 0}
		sealed := sent.seal()
		for argument, stdin := range map[string]string{sealed: "", onStdin: sealed + "\n"} {
			got, err := Open([]string{version, argument}, strings.NewReader(stdin), func() {})
			if err != nil || !reflect.DeepEqual(got, sent) || !word.MatchString(sealed) {
				t.Errorf("%q opened as %+v (%v), want %+v", sealed, got, err, sent)
			}
			if request, err := Unpack[[]string](got.Request); err != nil || !slices.Equal(request, texts) {
				t.Errorf("%q arrived as %q (%v)", texts, request, err)
			}
		}
	})
	if _, err := Open([]string{"1", "x"}, nil, nil); ExitCode(1, err) != codeOtherVersion {
		t.Errorf("another version gives %v", err)
	}
}
