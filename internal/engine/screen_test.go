package engine_test

import (
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/engine"
	"github.com/spawn/spawn/internal/property"
	"github.com/spawn/spawn/membrane"
)

func TestHintsAreNotADraft(t *testing.T) {
	reader, err := engine.NewReader(membrane.Spec{Input: membrane.Input{Box: `^>(.*)$`}})
	if err != nil {
		t.Fatal(err)
	}
	for styled, want := range map[string]string{
		"> \x1b[2mTry this\x1b[0m":                           "",
		"> \x1b[7mT\x1b[0;2mry this":                         "",
		"> my\x1b[3m guess":                                  "my",
		"> \x1b[38;2;2;3;7mcoloured\x1b[38;5;2m too":         "coloured too",
		"> \x1b[7mh\x1b[27malf":                              "half",
		"> old\n> \x1b]8;;http://x\x1b\\link\x1b]8;;\x1b\\ ": "link",
	} {
		if got, visible := reader.Draft(engine.ParseScreen(styled)); got != want || !visible {
			t.Errorf("%q: got %q, want %q", styled, got, want)
		}
	}
}

func TestAnyScreenParsesToTextWithoutEscapes(t *testing.T) {
	reader, _ := engine.NewReader(membrane.Spec{Rules: []membrane.Rule{{State: membrane.Idle, Screen: `never`, Lines: 2}}})
	property.Check(t, func(s property.Source) {
		screen := engine.ParseScreen(strings.Join(s.Texts(), "\x1b[38;"))
		if strings.Contains(screen.Text, "\x1b") || reader.Read(engine.Sight{Screen: screen}).State != membrane.Unknown {
			t.Errorf("parsed to %q", screen.Text)
		}
	})
}
