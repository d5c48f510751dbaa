package state

import (
	"context"
	"errors"
	"io/fs"
	"reflect"
	"slices"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/notes"
	"github.com/spawn/spawn/internal/parallel"
	"github.com/spawn/spawn/internal/record"
)

// errStale means that the record changed during the look, which may then have misread what it saw.
var errStale = errors.New("the record has changed")

// Refresh is Look, and then puts what it has learned on record. If the run has ended, it also saves its output and closes its pane.
func (l Looker) Refresh(ctx context.Context, name string, opts Options) (*Look, error) {
	look, err := l.Look(ctx, name, opts)
	if err != nil {
		return nil, err
	}
	return l.settleAll(ctx, []*Look{look}, opts)[0], nil
}

// settleAll commits looks, and then closes the panes of the runs that they have seen end.
func (l Looker) settleAll(ctx context.Context, looks []*Look, opts Options) []*Look {
	looks = parallel.Map(looks, writers, func(look *Look) *Look { return l.settle(ctx, look, opts) })
	var ended []*Look
	for _, look := range looks {
		switch {
		case look.Unsaved == nil && look.decision.ClosePane:
			ended = append(ended, look)
		case look.Unsaved != nil && !overtaken(look.Unsaved) && ctx.Err() == nil:
			notes.Tellf(ctx, "cannot update the record of %s: %v", look.Name, withoutPath(look.Unsaved))
		}
	}
	l.closePanes(ctx, ended)
	if l.Settled != nil && !slices.ContainsFunc(looks, (*Look).CutOff) {
		l.Settled(ctx)
	}
	return looks
}

// CutOff reports that the caller cannot see the agent's process, or its tmux server though that is there.
func (l *Look) CutOff() bool {
	tmux := l.Observation.Tmux
	return l.Observation.Process.Blind != "" || tmux.ServerAlive && tmux.Problem != "" && !tmux.OtherServer
}

// overtaken reports that a look was not saved because somebody has changed its record since, or removed it.
func overtaken(err error) bool { return errors.Is(err, errStale) || fault.Is(err, fault.NoSuchAgent) }

// writers is how many records are written at once. They share their waits for the disk.
const writers = 16

// withoutPath drops the name of a temporary file, so that a failure that repeats reads the same.
func withoutPath(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}

// settle commits a look, and looks again for as long as others get to the record first. It returns the last look.
// One that cannot be saved is no less true, and says why in Unsaved.
func (l Looker) settle(ctx context.Context, look *Look, opts Options) *Look {
	const tries = 8
	for range tries {
		look.Unsaved = l.commit(ctx, look)
		if !errors.Is(look.Unsaved, errStale) {
			break
		}
		again, err := l.Look(ctx, look.Name, opts)
		if err != nil {
			break // removed or damaged meanwhile
		}
		look = again
	}
	return look
}

func (l Looker) commit(ctx context.Context, look *Look) error {
	if reflect.DeepEqual(look.Record, look.stored) {
		return nil
	}
	d, output := look.decision, ""
	if d.KeepOutput {
		output, _ = l.Tmux.History(ctx, *d.Record.Run.Pane) // the end matters more than its output
	}
	err := l.Store.Update(ctx, look.Name, func(r *record.Record) error {
		if !reflect.DeepEqual(r, look.stored) {
			return errStale
		}
		l.saveOutput(ctx, r.Name, output)
		*r = d.Record
		return nil
	})
	if err == nil && d.ReleasePane {
		return l.Tmux.Release(ctx, *d.Record.Run.Pane)
	}
	return err
}

// saveOutput does not fail the transaction that it is in, since the record matters more.
func (l Looker) saveOutput(ctx context.Context, name, output string) {
	if output == "" {
		return
	}
	if err := l.Store.SaveOutput(name, output); err != nil {
		notes.Tellf(ctx, "cannot keep the last output of %s: %v", name, withoutPath(err))
	}
}
