package caller

import (
	"context"
	"fmt"
	"slices"

	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/tmuxlaunch"
)

// Tmux returns the client that acts as the caller's own `tmux` would.
func (c Caller) Tmux() tmuxlaunch.Client { return tmuxlaunch.Client{Env: c.Env} }

// Pane returns the tmux pane that the caller runs in, whatever its variables claim.
func (c Caller) Pane(ctx context.Context) (tmuxlaunch.Pane, tmuxlaunch.View, error) {
	pane, view, err := c.Tmux().Current(ctx)
	if err == nil && !slices.ContainsFunc(c.Lineage, func(p proc.Info) bool { return p.PID == pane.PID }) {
		err = fmt.Errorf("it does not descend from pane %s", pane.ID)
	}
	return pane, view, err
}
