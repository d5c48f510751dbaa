// Package watcher does the work that falls due when no command is running: it delivers queued prompts, notes
// what becomes of open turns, and notifies. A state folder has at most one, and none while nothing is owed.
// All that it knows is on disk, so the next one goes on where one that was killed left off.
//
//	any command ─Ensure→ spawn _watch detach ─Detach→ spawn _watch serve ─Serve→ exits when there is no work
package watcher

import (
	"cmp"
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/child"
	"github.com/spawn/spawn/internal/environ"
	"github.com/spawn/spawn/internal/notes"
	"github.com/spawn/spawn/internal/notify"
	"github.com/spawn/spawn/internal/paths"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/systemd"
)

// The hidden command, and its two steps. Each takes the state folder and the config home.
const (
	Verb       = "_watch"
	DetachStep = "detach"
	ServeStep  = "serve"
)

// startTimeout is how long a new watcher gets to take its lock, on a busy machine.
const startTimeout = 10 * time.Second

// Starter starts a state folder's watcher for a process that may serve many callers. It is safe for concurrent use.
type Starter struct {
	Store    record.Store
	Notifier notify.Notifier

	mu       sync.Mutex
	starting chan struct{} // closed once the last start has ended
	failedAt time.Time
}

// Ensure starts a watcher if there is work and none is running. It does not wait for that.
func (s *Starter) Ensure(ctx context.Context, c caller.Caller) {
	const retry = 10 * time.Second
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.busy() || time.Since(s.failedAt) < retry || !s.owed() || s.Store.Watched() {
		return
	}
	started := make(chan struct{})
	s.starting = started
	detach := child.Command{Path: c.Self, Args: arguments(DetachStep, s.Notifier.Paths), Env: c.Env.Basic()}
	go func() {
		defer close(started)
		out, err := detach.Run(context.WithoutCancel(ctx))
		// A container's first process may have reaped the child before Run could.
		if err != nil && !s.Store.Watched() {
			notes.Tellf(ctx, "cannot start the watcher, so queued prompts and notifications wait for the next command: %s", cmp.Or(out.Stderr, err.Error()))
			s.mu.Lock()
			defer s.mu.Unlock()
			s.failedAt = time.Now()
		}
	}()
}

func (s *Starter) busy() bool {
	select {
	case <-s.starting:
		return false
	default:
		return s.starting != nil
	}
}

// Wait returns once a watcher that is being started no longer depends on this process, or on its unit.
func (s *Starter) Wait() {
	s.mu.Lock()
	starting := s.starting
	s.mu.Unlock()
	if starting != nil {
		<-starting
	}
}

func (s *Starter) owed() bool {
	return len(s.Store.Due()) > 0 || s.Notifier.Pending() || s.Notifier.Configured() && s.Store.AnyRunning()
}

func arguments(step string, p paths.Paths) []string {
	return []string{Verb, step, p.State, p.ConfigHome}
}

// Detach starts the watcher, and returns once it runs. It is for a process that then ends, so
// that the watcher is nobody's child. Where there is a user's systemd, it gets a scope of its own.
func Detach(ctx context.Context, c caller.Caller, store record.Store, p paths.Paths) error {
	child.WithholdFiles()
	serve := append([]string{c.Self}, arguments(ServeStep, p)...)
	if scope := (systemd.Manager{Env: c.Env}).OwnScope("spawn's watcher"); scope != nil {
		if start(ctx, slices.Concat(scope, serve), c.Env, store) == nil {
			return nil
		}
	}
	return start(ctx, serve, c.Env, store)
}

func start(ctx context.Context, argv []string, env environ.List, store record.Store) error {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env, cmd.SysProcAttr = env, child.Detached()
	cmd.Dir = filepath.VolumeName(store.Dir) + string(filepath.Separator) // any other could never be unmounted
	if err := cmd.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for !store.Watched() {
		select {
		case err := <-ended:
			return err
		case <-ctx.Done():
			return errors.New("it did not start in time")
		case <-time.After(2 * time.Millisecond):
		}
	}
	return nil
}
