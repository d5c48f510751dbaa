package worktree

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/spawn/spawn/internal/durable"
	"github.com/spawn/spawn/internal/proc"
)

// gitGrace is how long git gets to tidy up once it is asked to end.
const gitGrace = 300 * time.Millisecond

// mark says that the worktree is not whole yet, and which process is making it, if any.
func (s site) mark(maker *proc.ID) error {
	data, err := json.Marshal(maker)
	if err != nil {
		return err
	}
	return durable.Write(s.markFile(), data)
}

func (s site) unmark() error {
	if err := durable.Remove(s.markFile()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// runMarked runs git with its process named in the mark, since it outlives a spawn that is killed.
func (s site) runMarked(ctx context.Context, git runner, args ...string) error {
	command, err := git.command(args)
	if err != nil {
		return err
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, command.Path, command.Args...)
	cmd.Env, cmd.Stderr = command.Env, &stderr
	cmd.WaitDelay = time.Second // a daemon that a hook has started may keep the pipe for good
	cmd.Cancel = func() error {
		running, _ := proc.Get(cmd.Process.Pid)
		return end(context.WithoutCancel(ctx), running.ID)
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	var markErr error
	if running, alive := proc.Get(cmd.Process.Pid); alive {
		markErr = s.mark(&running.ID)
	}
	switch err := cmd.Wait(); {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return failure(args, stderr.String(), err)
	}
	return markErr
}

// endMaker ends the git that a killed spawn left. It would write into the next checkout, or delete it on failing.
func (s site) endMaker(ctx context.Context) error {
	data, _ := os.ReadFile(s.markFile())
	var maker proc.ID
	_ = json.Unmarshal(data, &maker) // with no mark, or no process in it, there is nothing to end
	return end(ctx, maker)
}

func end(ctx context.Context, git proc.ID) error {
	if !git.Alive() {
		return nil
	}
	return (&proc.Family{Head: git}).End(ctx, gitGrace, false)
}
