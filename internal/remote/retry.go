package remote

import (
	"io"
	"slices"
	"strings"
	"sync"
)

// holdback keeps a login shell's word that it has no spawn from the user, since a search may yet find one.
type holdback struct {
	emit       func(line string) error
	held       []string
	complained bool
}

func (h *holdback) line(line string) error {
	const longest = 6 // fish's takes four lines
	if len(h.held) == 0 && !saysNoSpawn(line) {
		return h.emit(line)
	}
	h.held, h.complained = append(h.held, line), true
	if len(h.held) > longest {
		return h.release()
	}
	return nil
}

func (h *holdback) release() error {
	held := h.held
	h.held = nil
	for _, line := range held {
		if err := h.emit(line); err != nil {
			return err
		}
	}
	return nil
}

// saysNoSpawn knows the words of bash and csh, dash and ksh, zsh, and fish.
func saysNoSpawn(line string) bool {
	line = strings.ToLower(strings.TrimRight(line, ".\r\n"))
	endings := []string{"spawn: command not found", "spawn: not found", "command not found: spawn", "unknown command: spawn"}
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(line, ending) })
}

// replay lets a second ssh read the input that the first took for a command that never ran.
type replay struct {
	source  io.Reader
	reading sync.Mutex // held while the source is read, which may be for good

	mu   sync.Mutex
	kept []byte
	read int // bytes, of which kept is the first
}

// maxReplay is above what ssh and sshd take in for a command that reads nothing: a window of 2 MB, and their buffers.
const maxReplay = 16 << 20

// feed writes the source to w from its start, until either ends.
func (r *replay) feed(w io.WriteCloser) {
	defer func() { _ = w.Close() }()
	for sent := 0; ; {
		data, err := r.from(sent)
		if _, writeErr := w.Write(data); writeErr != nil || err != nil {
			return // ssh's exit code tells of a failure
		}
		sent += len(data)
	}
}

// from returns some of the bytes that follow offset.
func (r *replay) from(offset int) ([]byte, error) {
	if data, err := r.keptFrom(offset); data != nil || err != nil {
		return data, err
	}
	r.reading.Lock()
	defer r.reading.Unlock()
	if data, err := r.keptFrom(offset); data != nil || err != nil { // the other feed was reading
		return data, err
	}
	data := make([]byte, 32<<10)
	n, err := r.source.Read(data)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.read += n
	if len(r.kept) < maxReplay {
		r.kept = append(r.kept, data[:n]...)
	}
	return data[:n], err
}

// keptFrom returns nil if no more than offset bytes have been read.
func (r *replay) keptFrom(offset int) ([]byte, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case offset == r.read:
		return nil, nil
	case r.read > len(r.kept):
		return nil, io.ErrUnexpectedEOF
	}
	return r.kept[offset:], nil
}
