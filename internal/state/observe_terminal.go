package state

import (
	"context"

	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/tmuxlaunch"
)

// ObserveTerminal is the evidence of a look, for a running CLI whose terminal the caller keeps itself. It changes nothing.
func (l Looker) ObserveTerminal(ctx context.Context, r *record.Record, view tmuxlaunch.View) CLIEvidence {
	s := l.withProvider(ctx, subject{record: r, process: l.observeProcess(r)})
	return s.observeRunning(ctx, view, 0)
}
