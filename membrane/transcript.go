package membrane

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"slices"
	"time"
)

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
	return ReadEvents(path, from, func(line []byte) []Event {
		if kind, text := parse(line); kind != "" {
			return []Event{{Kind: kind, Text: text}}
		}
		return nil
	})
}

// ReadEvents is ReadLines for a line that may hold several events, with more than their text. It sets each one's Offset.
func ReadEvents(path string, from int64, parse func(line []byte) []Event) (Page, error) {
	return ReadInContext(path, from, func(line []byte, _ Earlier) []Event { return parse(line) })
}

// Earlier yields the lines before the one that is being parsed, the nearest first, back to the start of the file.
type Earlier = iter.Seq[[]byte]

// ReadInContext is ReadEvents for a line whose meaning depends on those before it.
// A parser that keeps no state of its own then gives the same events wherever a read begins.
func ReadInContext(path string, from int64, parse func(line []byte, earlier Earlier) []Event) (Page, error) {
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
	past := lookBack{file: file}
	for partial := from > 0; page.Next-from < pageSize; partial = false {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return page, err
		}
		if partial {
			past.start = offset + int64(len(line))
		} else {
			for _, event := range parse(line, past.lines) {
				event.Offset = offset
				page.Events = append(page.Events, event)
			}
			past.page = append(past.page, line)
		}
		if past.err != nil {
			return Page{Next: from}, past.err
		}
		offset += int64(len(line))
		page.Next = offset
	}
	return page, nil
}

// lookBack has the lines of a page so far, and reads those before it when they are asked for.
type lookBack struct {
	file  *os.File
	start int64 // of the page's first whole line
	page  [][]byte
	err   error
}

func (b *lookBack) lines(yield func([]byte) bool) {
	for _, line := range slices.Backward(b.page) {
		if !yield(line) {
			return
		}
	}
	for end, size := b.start, int64(32<<10); end > 0; {
		begin := max(end-size, 0)
		block := make([]byte, end-begin)
		if _, b.err = b.file.ReadAt(block, begin); b.err != nil {
			return
		}
		lines := slices.Collect(bytes.Lines(block))
		if begin > 0 {
			lines = lines[1:] // it may have begun before the block
		}
		if len(lines) == 0 {
			size *= 4
		}
		for _, line := range slices.Backward(lines) {
			end -= int64(len(line))
			if !yield(line) {
				return
			}
		}
	}
}

// DecodeLine reports whether a line is JSON, and fills v from it. A field of another type than v's is left empty,
// since a CLI gives one name to different things on different kinds of line.
func DecodeLine(line []byte, v any) bool {
	err := json.Unmarshal(line, v)
	_, otherType := errors.AsType[*json.UnmarshalTypeError](err)
	return err == nil || otherType
}

// Stamped gives each event that time.
func Stamped(at time.Time, events []Event) []Event {
	for i := range events {
		events[i].At = at
	}
	return events
}
