package membrane_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spawn/spawn/membrane"
)

func writeTranscript(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "transcript")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// readPage returns a page's lines, but for those that start with "#", and where to read on.
func readPage(t *testing.T, path string, from int64) (lines []string, next int64) {
	t.Helper()
	page, err := membrane.ReadLines(path, from, func(line []byte) (membrane.EventKind, string) {
		if line[0] == '#' {
			return "", ""
		}
		return membrane.Replied, strings.TrimSuffix(string(line), "\n")
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, event := range page.Events {
		lines = append(lines, event.Text)
	}
	return lines, page.Next
}

func TestReadLinesGivesOnlyWholeLines(t *testing.T) {
	for name, c := range map[string]struct {
		content string
		from    int64
		want    []string
		next    int64
	}{
		"from the start":            {"one\ntwo\n", 0, []string{"one", "two"}, 8},
		"from a line's first byte":  {"one\ntwo\n", 4, []string{"two"}, 8},
		"from the middle of a line": {"one\ntwo\n", 1, []string{"two"}, 8},
		"from a line's newline":     {"one\ntwo\n", 3, []string{"two"}, 8},
		"from the end":              {"one\ntwo\n", 8, nil, 8},
		"from beyond the end":       {"one\n", 20, nil, 20},
		"an empty file":             {"", 0, nil, 0},
		"a torn last line":          {"one\ntw", 0, []string{"one"}, 4},
		"from inside a torn line":   {"one\ntwo", 5, nil, 5},
		"lines of no interest":      {"#a\none\n#b\n", 0, []string{"one"}, 10},
	} {
		t.Run(name, func(t *testing.T) {
			lines, next := readPage(t, writeTranscript(t, c.content), c.from)
			if !slices.Equal(lines, c.want) || next != c.next {
				t.Errorf("got %q and next %d, want %q and next %d", lines, next, c.want, c.next)
			}
		})
	}
}

func TestReadLinesGivesATornLineOnceItIsWhole(t *testing.T) {
	_, next := readPage(t, writeTranscript(t, "one\ntw"), 0)
	lines, _ := readPage(t, writeTranscript(t, "one\ntwo\n"), next)
	if !slices.Equal(lines, []string{"two"}) {
		t.Errorf("got %q", lines)
	}
}

func TestReadLinesTakesAMissingFileForOneNotYetWritten(t *testing.T) {
	lines, next := readPage(t, filepath.Join(t.TempDir(), "missing"), 7)
	if len(lines) != 0 || next != 7 {
		t.Errorf("got %q and next %d, want nothing and next 7", lines, next)
	}
}

func TestReadLinesReportsWhatItCannotRead(t *testing.T) {
	if _, err := membrane.ReadLines(t.TempDir(), 0, nil); err == nil {
		t.Error("a folder was read as a transcript")
	}
}

func TestReadLinesPagesThroughALongTranscript(t *testing.T) {
	var want []string
	for i := range 3000 {
		want = append(want, fmt.Sprint(i, strings.Repeat("x", 1000)))
	}
	want[1500] = strings.Repeat("y", 2<<20) // longer than a page
	content := strings.Join(want, "\n") + "\n"
	path := writeTranscript(t, content)

	var got []string
	pages := 0
	for from := int64(0); from < int64(len(content)); pages++ {
		lines, next := readPage(t, path, from)
		if next <= from {
			t.Fatalf("stuck at byte %d", from)
		}
		got = append(got, lines...)
		from = next
	}
	if !slices.Equal(got, want) {
		t.Errorf("the %d lines read are not the %d written", len(got), len(want))
	}
	if pages < 3 {
		t.Errorf("%d bytes came in %d pages", len(content), pages)
	}
}

func TestReadInContextLooksBackBeyondWhereItBegan(t *testing.T) {
	lines := []string{"first\n", strings.Repeat("long", 50_000) + "\n", "\n", strings.Repeat("x", 32<<10-1) + "\n", "before\n", "last\n"}
	content := strings.Join(lines, "")
	path := filepath.Join(t.TempDir(), "transcript")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, from := range []int{0, 3, len(lines[0]), len(content) - 12, len(content) - 7, len(content) - 5} {
		var seen []string
		_, err := membrane.ReadInContext(path, int64(from), func(line []byte, earlier membrane.Earlier) []membrane.Event {
			seen = []string{string(line)}
			for before := range earlier {
				seen = slices.Insert(seen, 0, string(before))
			}
			return nil
		})
		if err != nil || !slices.Equal(seen, lines) {
			t.Errorf("from %d: saw %.20q (%v)", from, seen, err)
		}
	}
}
