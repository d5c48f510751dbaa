package membrane

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// EventKind is what happened in a conversation.
type EventKind string

// The kinds of event.
const (
	Prompted EventKind = "prompted" // the agent took up this prompt
	Queued   EventKind = "queued"   // it accepted this prompt for later
	Replied  EventKind = "replied"  // it said this; a turn's reply is all that it said after it last acted
	Acted    EventKind = "acted"    // it called a tool
	Finished EventKind = "finished" // the turn is over
	Failed   EventKind = "failed"   // the turn was cut short, for this reason
	Switched EventKind = "switched" // its permissions are now these, for a Loosener's Undone to match
)

// Event is one thing in a transcript.
type Event struct {
	Kind EventKind
	Text string
}

// Page is a stretch of a transcript.
type Page struct {
	Events []Event
	Next   int64 // where to read on; the offset that was given, at the end
}

// pageSize bounds the memory that one Read takes, apart from its last line.
const pageSize = 1 << 20

// ReadLines reads a page of a transcript that has a record on each line. It skips a line that began
// before from, and leaves one that is still being written. parse returns "" for a line of no interest.
func ReadLines(path string, from int64, parse func(line []byte) (EventKind, string)) (Page, error) {
	page := Page{Next: from}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return page, nil
	} else if err != nil {
		return page, err
	}
	defer file.Close()
	offset, err := file.Seek(max(from-1, 0), io.SeekStart)
	if err != nil {
		return page, err
	}
	lines := bufio.NewReaderSize(file, 64<<10)
	for partial := from > 0; page.Next-from < pageSize; partial = false {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return page, err
		}
		if offset += int64(len(line)); !partial {
			if kind, text := parse(line); kind != "" {
				page.Events = append(page.Events, Event{kind, text})
			}
		}
		page.Next = offset
	}
	return page, nil
}

// FindFile returns the first path under dir that matches a slash-separated pattern, or "".
// Unlike [filepath.Glob], it takes dir literally, and lists only folders that a "*" stands in.
func FindFile(dir, pattern string) string {
	if !strings.Contains(pattern, "*") {
		found := filepath.Join(dir, filepath.FromSlash(pattern))
		if _, err := os.Stat(found); err != nil {
			return ""
		}
		return found
	}
	first, rest, _ := strings.Cut(pattern, "/")
	if !strings.Contains(first, "*") {
		return FindFile(filepath.Join(dir, first), rest)
	}
	folder, err := os.Open(dir)
	if err != nil {
		return ""
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(0) // a file in place of a folder holds nothing
	for _, name := range names {
		if ok, _ := path.Match(first, name); ok {
			if found := FindFile(filepath.Join(dir, name), rest); found != "" {
				return found
			}
		}
	}
	return ""
}
