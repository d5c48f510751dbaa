// Package bounded reads files that should be small, and refuses at once one that is not.
package bounded

import (
	"fmt"
	"io"
	"os"
)

// MB is the unit of every limit.
const MB = 1 << 20

// ReadFile reads a regular file of up to limit bytes.
func ReadFile(path string, limit int64) ([]byte, error) {
	// Before the open, since opening a pipe would wait for ever.
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a file", path)
	case info.Size() > limit:
		return nil, tooLarge(path, limit)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(data)) > limit {
		return nil, tooLarge(path, limit)
	}
	return data, err
}

func tooLarge(path string, limit int64) error {
	return fmt.Errorf("%s is over the limit of %d MB", path, limit/MB)
}
