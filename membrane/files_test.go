package membrane_test

import (
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spawn/spawn/membrane"
)

func TestLinesAreWholeInBothDirections(t *testing.T) {
	collect := func(lines iter.Seq2[[]byte, error]) (all []string) {
		for line, err := range lines {
			if err != nil {
				t.Fatal(err)
			}
			all = append(all, string(line))
		}
		return all
	}
	path := filepath.Join(t.TempDir(), "log")
	if got := collect(membrane.LinesBackward(path)); got != nil {
		t.Errorf("a missing file has %q", got)
	}
	want := []string{"first", strings.Repeat("long", 50_000), "short", strings.Repeat("x", 32<<10-1), "unended"}
	if err := os.WriteFile(path, []byte(strings.Join(want, "\n\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	backward := collect(membrane.LinesBackward(path))
	slices.Reverse(backward)
	if !slices.Equal(backward, want) || !slices.Equal(collect(membrane.Lines(path)), want) {
		t.Errorf("the lines differ; backward they are %.20q", backward)
	}
}
