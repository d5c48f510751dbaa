package receiver

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/spawn/spawn/internal/property"
)

func TestCommandSurvivesTheTripAndACutOneIsRefused(t *testing.T) {
	property.Check(t, func(s property.Source) {
		sent := Command{Path: s.Text(), Dir: s.Text(), Lifeline: s.Text(), Args: s.Texts(), Env: s.Texts(), After: s.Texts()}
		message := sent.Encode()
		if got, err := Decode(bytes.NewReader(message)); err != nil || !reflect.DeepEqual(got, sent) {
			t.Errorf("got %q (%v), want %q", got, err, sent)
		}
		if _, err := Decode(bytes.NewReader(message[:s.IntN(len(message))])); err == nil {
			t.Errorf("a part of %q was taken for a command", sent)
		}
	})
}
