package deadline

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

// ending says how a caller's context ends. A zero duration is never.
type ending struct{ timeout, cancelAfter time.Duration }

func (e ending) context(t *testing.T) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	t.Cleanup(cancel)
	if e.cancelAfter != 0 {
		time.AfterFunc(e.cancelAfter, cancel)
	}
	if e.timeout == 0 {
		return ctx
	}
	ctx, release := context.WithTimeout(ctx, e.timeout)
	t.Cleanup(release)
	return ctx
}

type waitCase struct {
	caller ending
	lasts  time.Duration
	err    error
}

// checkWaits runs each case by a fake clock.
func checkWaits(t *testing.T, wait func(context.Context) error, cases map[string]waitCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began := time.Now()
				err := wait(c.caller.context(t))
				if lasted := time.Since(began); lasted != c.lasts || !errors.Is(err, c.err) {
					t.Errorf("got %v after %s, want %v after %s", err, lasted, c.err, c.lasts)
				}
			})
		})
	}
}

func TestExtendOutlastsADeadlineButNotACancellation(t *testing.T) {
	checkWaits(t, func(ctx context.Context) error {
		extended, cancel := Extend(ctx, time.Second)
		defer cancel()
		<-extended.Done()
		return extended.Err()
	}, map[string]waitCase{
		"deadline ahead":  {ending{timeout: time.Minute}, time.Minute + time.Second, context.DeadlineExceeded},
		"deadline passed": {ending{timeout: -time.Minute}, time.Second, context.DeadlineExceeded},
		"cancelled":       {ending{timeout: time.Hour, cancelAfter: time.Minute}, time.Minute, context.Canceled},
		"no deadline":     {ending{cancelAfter: time.Hour}, time.Hour, context.Canceled},
	})
}

func TestExtendKeepsValuesAndCancelsOnlyItself(t *testing.T) {
	type key struct{}
	ctx := context.WithValue(ending{timeout: time.Hour}.context(t), key{}, "kept")
	extended, cancel := Extend(ctx, time.Second)
	cancel()
	if extended.Value(key{}) != "kept" || extended.Err() == nil || ctx.Err() != nil {
		t.Errorf("value %v, its error %v, the caller's error %v", extended.Value(key{}), extended.Err(), ctx.Err())
	}
}

func TestSleepEndsWithItsContext(t *testing.T) {
	checkWaits(t, func(ctx context.Context) error { return Sleep(ctx, time.Minute) }, map[string]waitCase{
		"whole pause":     {ending{timeout: time.Hour}, time.Minute, nil},
		"deadline":        {ending{timeout: time.Second}, time.Second, context.DeadlineExceeded},
		"deadline passed": {ending{timeout: -time.Second}, 0, context.DeadlineExceeded},
		"cancelled":       {ending{cancelAfter: time.Second}, time.Second, context.Canceled},
	})
}
