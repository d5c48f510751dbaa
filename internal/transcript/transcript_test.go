package transcript

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spawn/spawn/membrane"
)

// lineReader reads transcripts whose lines are KIND:TEXT, and notes where each read began.
type lineReader struct{ offsets []int64 }

func (r *lineReader) Read(path string, from int64) (membrane.Page, error) {
	r.offsets = append(r.offsets, from)
	return membrane.ReadLines(path, from, func(line []byte) (membrane.EventKind, string) {
		kind, text, _ := strings.Cut(strings.TrimSuffix(string(line), "\n"), ":")
		return membrane.EventKind(kind), text
	})
}

// padding is more than a page, and more than the first tail, of lines with no event.
var padding = strings.Repeat(":"+strings.Repeat("x", 1000)+"\n", 1200)

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func newTranscript(t *testing.T, content string) string {
	t.Helper()
	return write(t, filepath.Join(t.TempDir(), "transcript"), content)
}

func expectRead(t *testing.T, c *Cursor, path string, want ...string) {
	t.Helper()
	events, err := c.Read(&lineReader{}, path)
	var got []string
	for _, event := range events {
		got = append(got, event.Text)
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q and error %v, want %q", got, err, want)
	}
}

func TestCursorGivesEachWholeLineOnce(t *testing.T) {
	path := newTranscript(t, "replied:old\n")
	cursor := AtEnd(path)
	expectRead(t, &cursor, path)
	write(t, path, "replied:old\nreplied:one\nreplied:tw")
	expectRead(t, &cursor, path, "one")
	write(t, path, "replied:old\nreplied:one\nreplied:two\n"+padding+"replied:three\n")
	expectRead(t, &cursor, path, "two", "three")
	expectRead(t, &cursor, path)
}

func TestCursorReadsAnotherConversationFromItsStart(t *testing.T) {
	cursor := AtEnd("")
	expectRead(t, &cursor, "")
	expectRead(t, &cursor, newTranscript(t, "replied:first\n"), "first")
	expectRead(t, &cursor, newTranscript(t, "replied:second\n"), "second")
}

func TestHasLooksFromTheCursorToTheFirstMatch(t *testing.T) {
	const first = "prompted:\n"
	path := newTranscript(t, first+padding+"failed:\n")
	reader := &lineReader{}
	if !Has(reader, Cursor{Path: path}, membrane.Prompted) || len(reader.offsets) != 1 {
		t.Errorf("the first line was not found in one read: %v", reader.offsets)
	}
	if Has(reader, Cursor{Path: path, Offset: int64(len(first))}, membrane.Prompted) {
		t.Error("it found an event before the cursor")
	}
	if !Has(reader, Cursor{Path: path}, membrane.Finished, membrane.Failed) {
		t.Error("it missed an event on a later page")
	}
}

func TestSearchFromTheEnd(t *testing.T) {
	for name, c := range map[string]struct {
		search    func(Reader, string) (string, error)
		content   string
		want      string
		fromStart bool // it has to read the first line
	}{
		"latest permissions":     {LastPermissions, padding + "switched:all\nswitched:ask\nprompted:\n", "ask", false},
		"permissions far back":   {LastPermissions, "switched:ask\n" + padding + "prompted:\n", "ask", true},
		"a CLI that writes none": {LastPermissions, padding + "prompted:\nprompted:\n", "", false},
	} {
		reader := &lineReader{}
		if got, err := c.search(reader, newTranscript(t, c.content)); err != nil || got != c.want {
			t.Errorf("%s: got %q and error %v, want %q", name, got, err, c.want)
		}
		if slices.Contains(reader.offsets, 0) != c.fromStart {
			t.Errorf("%s: it read from %v", name, reader.offsets)
		}
	}
}

func TestReadersErrorIsPassedOn(t *testing.T) {
	path, cannotRead := newTranscript(t, "replied:done\n"), membrane.Base{}
	if _, err := LastPermissions(cannotRead, path); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
	if Has(cannotRead, Cursor{Path: path}, membrane.Replied) {
		t.Error("an error counted as an event")
	}
}
