package remote

import (
	"bytes"
	"io"
)

// frame starts each line of stderr that has to share a terminal with stdout.
const frame = "\x1e"

// lineWriter passes on what is written a line at a time.
type lineWriter struct {
	emit    func(line string) error
	pending []byte
}

func (w *lineWriter) Write(data []byte) (int, error) {
	const longest = 64 << 20
	for piece := range bytes.Lines(data) {
		w.pending = append(w.pending, piece...)
		if piece[len(piece)-1] == '\n' || len(w.pending) > longest {
			if err := w.flush(); err != nil {
				return 0, err
			}
		}
	}
	return len(data), nil
}

func (w *lineWriter) flush() error {
	line := string(w.pending)
	w.pending = w.pending[:0]
	if line == "" {
		return nil
	}
	return w.emit(line)
}

// Framer returns the stderr for a Framed request.
func Framer(terminal io.Writer) io.Writer {
	return &lineWriter{emit: func(line string) error {
		_, err := io.WriteString(terminal, frame+line)
		return err
	}}
}
