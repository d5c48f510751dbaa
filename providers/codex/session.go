package codex

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"github.com/google/uuid"

	"github.com/spawn/spawn/membrane"
)

// Observe completes the thread's id, of which the title has the first 29 characters.
func (Codex) Observe(p membrane.Process) (membrane.Signal, error) {
	for word := range strings.FieldsSeq(p.Title) {
		id := strings.TrimSuffix(word, "...")
		if uuid.Validate(id) == nil {
			return membrane.Signal{Conversation: id}, nil
		}
		if uuid.Validate(id+"0000000") == nil {
			if lock := membrane.FindFile(p.Home, "thread-writer-locks/"+id+"*.lock"); lock != "" {
				return membrane.Signal{Conversation: strings.TrimSuffix(filepath.Base(lock), ".lock")}, nil
			}
		}
	}
	return membrane.Signal{}, nil
}

// Holders tries the lock that codex keeps on each open thread. It does not say whose that is.
func (Codex) Holders(conv membrane.Conversation) ([]membrane.Holder, error) {
	lock := flock.New(filepath.Join(conv.Home, "thread-writer-locks", conv.ID+".lock"), flock.SetFlag(os.O_RDONLY))
	switch free, err := lock.TryRLock(); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case free:
		return nil, lock.Unlock()
	}
	return []membrane.Holder{{}}, nil
}
