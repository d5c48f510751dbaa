package notify

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/spawn/spawn/internal/child"
	"github.com/spawn/spawn/internal/deadline"
	"github.com/spawn/spawn/internal/journal"
	"github.com/spawn/spawn/internal/paths"
	"github.com/spawn/spawn/internal/plain"
	"github.com/spawn/spawn/internal/proc"
)

var (
	errInDoubt = errors.New("may not have run, since the watcher ended just as it started it")
	errUnseen  = errors.New("outlived the watcher that started it, so its exit code is not known")
)

// command is one run of the user's program. Its input and its errors are files, so it needs no watcher to go on.
type command struct {
	entry
	n       Notifier
	event   journal.Event
	process process
}

// process is what a later Runner needs to find the command.
type process struct {
	ID      proc.ID   `json:"id"`
	Started time.Time `json:"started"`
}

// claim marks a notification as started before it is, so that it can never run twice.
func (n Notifier) claim(e entry) (*command, error) {
	c, err := n.reopen(e)
	if err != nil {
		return nil, err
	}
	c.stage = started
	return c, os.Rename(e.path(), c.path())
}

func (n Notifier) reopen(e entry) (*command, error) {
	input, err := os.ReadFile(e.path())
	if err != nil {
		return nil, err
	}
	c := &command{entry: e, n: n}
	_ = json.Unmarshal(input, &c.event) // it serves only to word a failure
	if saved, err := os.ReadFile(e.base + processSuffix); err == nil {
		_ = json.Unmarshal(saved, &c.process) // a torn one is as good as none
	}
	return c, nil
}

// marker is in the environment of all that the command starts, and gives away a child that has left it.
func (c *command) marker() string { return "SPAWN_NOTIFICATION=" + filepath.Base(c.base) }

// start returns a function that waits for the command, or that says why it could not start.
func (c *command) start(argv []string) (wait func() error) {
	cmd, err := c.exec(argv)
	if err != nil {
		return func() error { return fmt.Errorf("did not start: %w", err) }
	}
	info, _ := proc.Get(cmd.Process.Pid) // it may have ended already
	c.process = process{ID: info.ID, Started: time.Now()}
	saved, _ := json.Marshal(c.process)
	_ = os.WriteFile(c.base+processSuffix, saved, 0o600) // only a later Runner reads it, and that logs its absence
	return func() error {
		if err := cmd.Wait(); err != nil {
			return fmt.Errorf("failed with %w", err)
		}
		return nil
	}
}

func (c *command) exec(argv []string) (*exec.Cmd, error) {
	program, err := c.n.find(argv[0])
	if err != nil {
		return nil, err
	}
	stdin, err := os.Open(c.path())
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	cmd := exec.Command(program, argv[1:]...)
	cmd.Env = c.n.Env.With(c.marker(), paths.StateVar+"="+c.n.Paths.State)
	cmd.Dir, cmd.Stdin, cmd.SysProcAttr = c.n.Paths.Config(), stdin, child.Detached()
	// A disk that is too full for its errors is no reason to tell nobody.
	if stderr, err := os.OpenFile(c.base+stderrSuffix, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		defer stderr.Close()
		cmd.Stderr = stderr
	}
	return cmd, cmd.Start()
}

// find takes a name from PATH, and a relative path from the folder of config.yaml.
func (n Notifier) find(program string) (string, error) {
	switch inHome, tilde := strings.CutPrefix(filepath.ToSlash(program), "~/"); {
	case tilde:
		return filepath.Join(n.Paths.Home, inHome), nil
	case filepath.IsAbs(program):
		return program, nil
	case filepath.Base(program) != program:
		return n.Paths.Config(program), nil
	}
	if found := n.Env.Find(program); found != "" {
		return found, nil
	}
	return "", fmt.Errorf("%s is not on the watcher's PATH; give its whole path in config.yaml", program)
}

// await returns what wait does, unless the command outstays the limit or ctx ends first.
func (c *command) await(ctx context.Context, limit time.Duration, wait func() error) error {
	const grace = time.Second
	ended := make(chan error, 1)
	go func() { ended <- wait() }()
	left := limit
	if c.process.ID.Alive() {
		left -= max(time.Since(c.process.Started), 0)
	}
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(left):
	}
	family := proc.Family{Head: c.process.ID, Env: []string{c.marker()}}
	if err := family.End(ctx, grace, false); err != nil {
		return fmt.Errorf("took over %g s, and could not be ended: %w", limit.Seconds(), err)
	}
	return fmt.Errorf("was ended after %g s", limit.Seconds())
}

// awaitOrphan is await for a command that is not this process's child. Only its stderr can show that it failed.
func (c *command) awaitOrphan(ctx context.Context, limit time.Duration) error {
	const poll = 100 * time.Millisecond
	if c.process.Started.IsZero() {
		return errInDoubt
	}
	return c.await(ctx, limit, func() error {
		for c.process.ID.Alive() {
			if err := deadline.Sleep(ctx, poll); err != nil {
				return err
			}
		}
		if c.stderr() != "" {
			return errUnseen
		}
		return nil
	})
}

func (c *command) trouble(failure error) journal.Event {
	trouble := journal.Event{Name: c.event.Name, Provider: c.event.Provider}
	trouble.Detail = fmt.Sprintf("notify: the command for `%s` %v", c.event.Kind, failure)
	if stderr := c.stderr(); stderr != "" {
		trouble.Detail += ": " + stderr
	}
	if exit, ok := errors.AsType[*exec.ExitError](failure); ok && exit.Exited() {
		trouble.ExitCode = new(exit.ExitCode())
	}
	return trouble
}

// stderr returns the end of what the command wrote there.
func (c *command) stderr() string {
	const maxBytes, maxLines = 400, 3
	file, err := os.Open(c.base + stderrSuffix)
	if err != nil {
		return ""
	}
	defer file.Close()
	_, _ = file.Seek(-maxBytes, io.SeekEnd) // a shorter one is read from its start
	end, _ := io.ReadAll(io.LimitReader(file, maxBytes))
	return strings.TrimSpace(plain.Tail(string(end), maxLines))
}
