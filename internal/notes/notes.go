// Package notes carries what a call has to tell its user beside its result, such as that a key
// was withheld. A note is passed on when it is made, since the call may then fail, or wait for hours.
package notes

import (
	"context"
	"fmt"
)

type listenerKey struct{}

// Listen returns a context whose notes go to hear, which may be called from several goroutines at once.
func Listen(ctx context.Context, hear func(note string)) context.Context {
	return context.WithValue(ctx, listenerKey{}, hear)
}

// Tell passes notes to the listener, if there is one.
func Tell(ctx context.Context, notes ...string) {
	hear, listening := ctx.Value(listenerKey{}).(func(string))
	if !listening {
		return
	}
	for _, note := range notes {
		hear(note)
	}
}

// Tellf is Tell with a format.
func Tellf(ctx context.Context, format string, args ...any) { Tell(ctx, fmt.Sprintf(format, args...)) }
