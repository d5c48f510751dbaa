// Package deadline has what waiting needs beyond package context.
package deadline

import (
	"context"
	"errors"
	"time"
)

// Overtime is how long one step may run past a deadline, so that a call can still say where things stood.
// It keeps a command within a second of its timeout.
const Overtime = 600 * time.Millisecond

// Extend returns a context that lasts so much longer than ctx's deadline, or than now if that has passed.
// It still ends at once if ctx is cancelled.
func Extend(ctx context.Context, extra time.Duration) (context.Context, context.CancelFunc) {
	at, limited := ctx.Deadline()
	if !limited {
		return context.WithCancel(ctx)
	}
	extended, cancel := context.WithTimeout(context.WithoutCancel(ctx), max(time.Until(at), 0)+extra)
	stop := context.AfterFunc(ctx, func() {
		if errors.Is(ctx.Err(), context.Canceled) {
			cancel()
		}
	})
	return extended, func() {
		stop()
		cancel()
	}
}

// Shorten returns a context that ends so much before ctx's deadline, if that has one.
func Shorten(ctx context.Context, by time.Duration) (context.Context, context.CancelFunc) {
	at, limited := ctx.Deadline()
	if !limited {
		return ctx, func() {}
	}
	return context.WithDeadline(ctx, at.Add(-by))
}

// Sleep pauses, and returns ctx's error if that ends first.
func Sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pause):
		return ctx.Err()
	}
}
