package membrane

import (
	"context"
	"errors"
	"fmt"

	"github.com/spawn/spawn/internal/handoff"
	"github.com/spawn/spawn/internal/notes"
)

// Launch is the launch that all providers share. spawn calls it in its own process, and a membrane never does.
// It returns the way that the plan went, once the agent is executing. [InPlace] means that the caller is to execute it.
func (Base) Launch(ctx context.Context, way Way, launch handoff.Launch) (Way, error) {
	switch way {
	case InPlace:
		return InPlace, nil
	case InTmux:
		return InTmux, launch.InTmux(ctx)
	case InWindowsTerminal:
		err := launch.InWindowsTerminal(ctx)
		if errors.Is(err, handoff.ErrNoTab) {
			notes.Tellf(ctx, "%v; running in this console", err)
			return InPlace, nil
		}
		return InWindowsTerminal, err
	}
	return way, fmt.Errorf("there is no route %q", way)
}
