package worktree

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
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
	var markErr error
	command.Started = func(pid int) func() {
		running, alive := proc.Get(pid)
		if alive {
			markErr = s.mark(&running.ID)
		}
		return func() { _ = end(context.WithoutCancel(ctx), running.ID) } // one that stays is in the mark, for endMaker
	}
	switch out, err := command.Run(ctx); {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		return failure(args, out.Stderr, err)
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
