package membrane_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/property"
	"github.com/spawn/spawn/membrane"
)

func TestHintsAreNotADraft(t *testing.T) {
	reader, err := membrane.NewReader(membrane.Spec{Input: membrane.Input{Box: `^>(.*)$`}})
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
		if got, visible := reader.Draft(membrane.ParseScreen(styled)); got != want || !visible {
			t.Errorf("%q: got %q, want %q", styled, got, want)
		}
	}
}

func TestAnyScreenParsesToTextWithoutEscapes(t *testing.T) {
	reader, _ := membrane.NewReader(membrane.Spec{Rules: []membrane.Rule{{State: membrane.Idle, Screen: `never`, Lines: 2}}})
	property.Check(t, func(s property.Source) {
		screen := membrane.ParseScreen(strings.Join(s.Texts(), "\x1b[38;"))
		if strings.Contains(screen.Text, "\x1b") || reader.Read(membrane.Sight{Screen: screen}).State != membrane.Unknown {
			t.Errorf("parsed to %q", screen.Text)
		}
	})
}

func TestReadLinesPagesThroughEveryWholeLine(t *testing.T) {
	path := filepath.Join(t.TempDir(), "transcript")
	long := strings.Repeat("x", 3<<20)
	if err := os.WriteFile(path, []byte("one\n"+long+"\ntwo\nhalf writ"), 0o600); err != nil {
		t.Fatal(err)
	}
	for from, want := range map[int64][]int{0: {4, len(long) + 1, 4}, 2: {len(long) + 1, 4}, 4: {len(long) + 1, 4}, 5: {4}} {
		var got []int
		for next := int64(-1); next != from; {
			page, err := membrane.ReadLines(path, from, func(line []byte) (membrane.EventKind, string) { return membrane.Replied, string(line) })
			if err != nil {
				t.Fatal(err)
			}
			for _, event := range page.Events {
				got = append(got, len(event.Text))
			}
			next, from = from, page.Next
		}
		if !slices.Equal(got, want) {
			t.Errorf("got lines of %v, want %v", got, want)
		}
	}
}
