package membrane

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"slices"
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
