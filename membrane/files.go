package membrane

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// ListFolder returns a folder's entries. One that is not there has none.
func ListFolder(dir string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}

// Lines yields a file's lines, of any length, without their ends. A file that is not there has none.
func Lines(path string) iter.Seq2[[]byte, error] {
	return fileLines(path, func(file *os.File, yield func([]byte) bool) error {
		for reader := bufio.NewReader(file); ; {
			line, err := reader.ReadBytes('\n')
			last := errors.Is(err, io.EOF)
			if err != nil && !last {
				return err
			}
			if !yield(bytes.TrimSuffix(line, []byte("\n"))) || last {
				return nil
			}
		}
	})
}

// LinesBackward is Lines from the last to the first. It reads little more than is asked for.
func LinesBackward(path string) iter.Seq2[[]byte, error] {
	return fileLines(path, func(file *os.File, yield func([]byte) bool) error {
		unread, err := file.Seek(0, io.SeekEnd)
		if err != nil {
			return err
		}
		var rest []byte
		for unread > 0 {
			block := make([]byte, min(unread, int64(max(32<<10, len(rest)))))
			unread -= int64(len(block))
			if _, err := file.ReadAt(block, unread); err != nil {
				return err
			}
			lines := bytes.Split(append(block, rest...), []byte("\n"))
			rest = lines[0]
			for _, line := range slices.Backward(lines[1:]) {
				if !yield(line) {
					return nil
				}
			}
		}
		yield(rest)
		return nil
	})
}

// fileLines opens a file for read, and passes on its error and the lines that are not empty.
func fileLines(path string, read func(file *os.File, yield func([]byte) bool) error) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		file, err := os.Open(path)
		if err == nil {
			defer file.Close()
			err = read(file, func(line []byte) bool { return len(line) == 0 || yield(line, nil) })
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			yield(nil, err)
		}
	}
}

// FindFile returns the first of [FindFiles], or "".
func FindFile(dir, pattern string) string {
	for found := range FindFiles(dir, pattern) {
		return found
	}
	return ""
}

// FindFiles yields the paths under dir that match a slash-separated pattern.
// Unlike [filepath.Glob], it takes dir literally, and lists only folders that a "*" stands in.
func FindFiles(dir, pattern string) iter.Seq[string] {
	return func(yield func(string) bool) { findFiles(dir, pattern, yield) }
}

func findFiles(dir, pattern string, yield func(string) bool) (goOn bool) {
	if !strings.Contains(pattern, "*") {
		found := filepath.Join(dir, filepath.FromSlash(pattern))
		_, err := os.Stat(found)
		return err != nil || yield(found)
	}
	first, rest, _ := strings.Cut(pattern, "/")
	if !strings.Contains(first, "*") {
		return findFiles(filepath.Join(dir, first), rest, yield)
	}
	folder, err := os.Open(dir)
	if err != nil {
		return true
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(0) // a file in place of a folder holds nothing
	for _, name := range names {
		if matches, _ := path.Match(first, name); matches && !findFiles(filepath.Join(dir, name), rest, yield) {
			return false
		}
	}
	return true
}
