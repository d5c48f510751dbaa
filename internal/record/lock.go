package record

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

// Lock holds a name against other launches, stops and updates. The system releases
// it when this process ends or execs, so a killed launcher leaves no lock behind.
// unlock may be called twice. In one process, only one goroutine may work on a name.
func (s *Store) Lock(name string) (unlock func(), err error) {
	const patience = time.Minute
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	release, err := s.lock(ctx, name+".lock", 4*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("another spawn command has held %s for %s", name, patience)
	} else if err != nil {
		return nil, err
	}
	s.held.Store(name, true)
	return sync.OnceFunc(func() {
		s.held.Delete(name)
		release()
	}), nil
}

// LockInput holds an agent's keyboard against other sends and answers.
func (s *Store) LockInput(ctx context.Context, name string) (unlock func(), err error) {
	return s.lock(ctx, name+".input", 20*time.Millisecond)
}

// lock never removes its file, since two processes could then hold one each.
func (s *Store) lock(ctx context.Context, file string, retry time.Duration) (func(), error) {
	if s.ReadOnly {
		return func() {}, nil
	}
	dir := filepath.Join(s.Dir, "locks")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the state folder: %w", err)
	}
	lock := flock.New(filepath.Join(dir, file))
	if _, err := lock.TryLockContext(ctx, retry); err != nil {
		return nil, err
	}
	return sync.OnceFunc(func() { _ = lock.Unlock() }), nil
}
