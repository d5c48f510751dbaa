package state

import (
	"context"
	"errors"
	"reflect"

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
	return l.settle(ctx, look, opts), nil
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
	var outputErr error
	err := l.Store.Update(ctx, look.Name, func(r *record.Record) error {
		if !reflect.DeepEqual(r, look.stored) {
			return errStale
		}
		if output != "" {
			outputErr = l.Store.SaveOutput(r.Name, output)
		}
		*r = d.Record
		return nil
	})
	if err == nil && d.ClosePane {
		_ = l.Tmux.Close(ctx, *d.Record.Run.Pane) // its hook closes it otherwise
	}
	return errors.Join(err, outputErr)
}
