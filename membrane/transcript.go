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
		if !partial {
			for _, event := range parse(line) {
				event.Offset = offset
				page.Events = append(page.Events, event)
			}
		}
		offset += int64(len(line))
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
