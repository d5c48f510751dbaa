package record

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/spawn/spawn/internal/durable"
	"github.com/spawn/spawn/internal/fault"
)

// lockKind is one of the three locks that a name has. The record's is always the last to be taken.
type lockKind struct {
	suffix  string
	retry   time.Duration
	timeout time.Duration // 0 for none
}

var (
	nameLock   = lockKind{suffix: ".lock", retry: 4 * time.Millisecond, timeout: time.Minute}
	inputLock  = lockKind{suffix: ".input", retry: 20 * time.Millisecond}
	recordLock = lockKind{suffix: ".record", retry: time.Millisecond, timeout: 10 * time.Second}
)

// LockName holds a name against other launches, stops and removals. Looks and hooks go on meanwhile.
func (s Store) LockName(ctx context.Context, name string) (unlock func(), err error) {
	return s.lock(ctx, name, nameLock)
}

// TryLockName is LockName for a caller that will not wait.
func (s Store) TryLockName(name string) (unlock func(), err error) {
	return s.lock(context.Background(), name, lockKind{suffix: nameLock.suffix, retry: time.Millisecond, timeout: 5 * time.Millisecond})
}

// LockInput holds an agent's keyboard against other sends and answers.
func (s Store) LockInput(ctx context.Context, name string) (unlock func(), err error) {
	return s.lock(ctx, name, inputLock)
}

// lock opens the file anew each time, so that it keeps out other goroutines as it does other processes.
// The system releases it when this process ends, and unlock may be called twice.
// The file is never removed, since two callers could then hold one each.
func (s Store) lock(caller context.Context, name string, kind lockKind) (unlock func(), err error) {
	ctx := caller
	if kind.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(caller, kind.timeout)
		defer cancel()
	}
	dir := filepath.Join(s.Dir, "locks")
	if err := durable.MakeDir(dir); err != nil {
		return nil, fmt.Errorf("cannot make the state folder: %w", err)
	}
	lock := flock.New(filepath.Join(dir, name+kind.suffix))
	_, err = lock.TryLockContext(ctx, kind.retry)
	switch {
	case err == nil:
		return sync.OnceFunc(func() { _ = lock.Unlock() }), nil
	case !errors.Is(err, context.DeadlineExceeded):
		return nil, err
	case caller.Err() != nil:
		return nil, fault.New(fault.Timeout, "timed out behind another spawn command that holds %s", name)
	}
	return nil, fmt.Errorf("another spawn command has held %s for %s", name, kind.timeout)
}
