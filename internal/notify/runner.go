package notify

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/deadline"
	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/journal"
)

const (
	maxAtOnce = 128
	timeLimit = time.Minute
	// reloadEvery keeps the last good setting fresh while there is nothing to notify.
	reloadEvery = 5 * time.Second
)

// Runner runs the command for what is in the spool. A state folder must have only one at a time.
type Runner struct {
	n         Notifier
	timeLimit time.Duration

	// dispatching is held by the one goroutine that may use the fields after it.
	dispatching atomic.Bool
	setting     *cell.Notify // the last that loaded; nil if none has
	loadedAt    time.Time
	configError string // the last that was logged, as is spoolError
	spoolError  string

	mu      sync.Mutex
	running map[string]bool // by the entry's base
}

// NewRunner returns a Runner, which does nothing until Tick.
func NewRunner(n Notifier) *Runner {
	return &Runner{n: n, timeLimit: timeLimit, running: map[string]bool{}}
}

// Tick starts what is due, and does not wait for it. When ctx ends, the commands go on, for the next Runner to find.
func (r *Runner) Tick(ctx context.Context) {
	if !r.dispatching.CompareAndSwap(false, true) {
		return
	}
	if !r.n.Pending() {
		if time.Since(r.loadedAt) > reloadEvery {
			r.reload()
		}
		r.dispatching.Store(false)
		return
	}
	go func() {
		defer r.dispatching.Store(false)
		r.logOnce(&r.spoolError, "notifications are held up", r.dispatch(ctx))
	}()
}

// Busy reports that a notification is waiting or running.
func (r *Runner) Busy() bool { return r.dispatching.Load() || r.count() > 0 || r.n.Pending() }

func (r *Runner) reload() {
	r.loadedAt = time.Now()
	setting, err := r.n.setting()
	switch {
	case err == nil:
		r.setting, r.configError = &setting, ""
	case r.setting != nil && r.setting.Run != nil:
		r.logOnce(&r.configError, "it keeps its last setting", err)
	case r.n.mayBeConfigured():
		r.setting = nil
		r.logOnce(&r.configError, "notifications wait until the config is mended", err)
	default:
		r.setting = &cell.Notify{}
	}
}

// dispatch stops at an error, so that the order holds, and so that no part of a file starts before all of it is split.
func (r *Runner) dispatch(ctx context.Context) error {
	var waiting bool
	for _, e := range r.n.spool().list() {
		if e.stage == started {
			r.adopt(ctx, e)
		} else {
			waiting = true
		}
	}
	if !waiting {
		return nil
	}
	r.reload()
	if r.setting == nil {
		return nil
	}
	for _, e := range r.n.spool().list() {
		if err := r.split(e); err != nil {
			return err
		}
	}
	for _, e := range r.n.spool().list() {
		if e.stage == posted || !r.mayStart(ctx) {
			break
		}
		if err := r.start(ctx, e); err != nil {
			return err
		}
	}
	return nil
}

func (r *Runner) mayStart(ctx context.Context) bool { return ctx.Err() == nil && r.count() < maxAtOnce }

func (r *Runner) split(e entry) error {
	if e.stage != posted {
		return nil
	}
	lines, err := os.ReadFile(e.path())
	if err != nil {
		return err
	}
	inputs := map[int][]byte{}
	for i, event := range journal.Decode(lines) {
		if wants(*r.setting, event) {
			inputs[i] = []byte(event.JSON())
		}
	}
	return e.split(inputs)
}

func (r *Runner) start(ctx context.Context, e entry) error {
	if e.stage != due {
		return nil
	}
	if r.setting.Run == nil {
		return e.remove()
	}
	c, err := r.n.claim(e)
	if err != nil {
		return err
	}
	wait := c.start(r.setting.Run)
	r.see(ctx, c, func() error { return c.await(ctx, r.timeLimit, wait) })
	return nil
}

// adopt sees to its end a command that another Runner began.
func (r *Runner) adopt(ctx context.Context, e entry) {
	r.mu.Lock()
	own := r.running[e.base]
	r.mu.Unlock()
	if own {
		return
	}
	c, err := r.n.reopen(e)
	if err != nil {
		return // it has ended since the spool was listed
	}
	r.see(ctx, c, func() error { return c.awaitOrphan(ctx, r.timeLimit) })
}

// see waits for a command in the background, logs its failure, and clears it away.
func (r *Runner) see(ctx context.Context, c *command, await func() error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running[c.base] = true
	go func() {
		failure := await()
		if ctx.Err() == nil || !errors.Is(failure, ctx.Err()) {
			r.finish(ctx, c, failure)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.running, c.base)
	}()
}

// finish tries until the disk takes it, since there is nobody else to tell.
func (r *Runner) finish(ctx context.Context, c *command, failure error) {
	if failure != nil {
		trouble := c.trouble(failure)
		retry(ctx, func() error { return r.log(trouble) })
	}
	retry(ctx, c.remove)
}

func retry(ctx context.Context, step func() error) {
	for step() != nil && deadline.Sleep(ctx, time.Second) == nil {
		continue
	}
}

func (r *Runner) count() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.running)
}

// log writes to the journal and posts nothing, so trouble with notify never notifies.
func (r *Runner) log(trouble journal.Event) error {
	trouble.Time, trouble.Kind, trouble.By = time.Now(), journal.Trouble, fate.Spawn
	return r.n.Journal.Append(journal.Encode([]journal.Event{trouble}))
}

// logOnce logs an error unless it is the last that was logged.
func (r *Runner) logOnce(last *string, consequence string, err error) {
	if err == nil {
		*last = ""
		return
	}
	if err.Error() != *last && r.log(journal.Event{Detail: fmt.Sprintf("notify: %s: %v", consequence, err)}) == nil {
		*last = err.Error()
	}
}
