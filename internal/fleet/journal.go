package fleet

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/journal"
	"github.com/spawn/spawn/internal/notes"
	"github.com/spawn/spawn/internal/ops"
	"github.com/spawn/spawn/internal/parallel"
)

// Log returns every host's events as one list, oldest first. since is 0 for all that are kept.
func (f Fleet) Log(ctx context.Context, since time.Duration) ([]journal.Event, error) {
	answers, err := f.logs(ctx, since, false)
	return merged(answers), err
}

// Usage returns every host's accounts.
func (f Fleet) Usage(ctx context.Context, since time.Duration) ([]journal.Account, error) {
	answers, err := gather(ctx, f, since, func(ctx context.Context, p ops.Period) (ops.Usage, []string, error) {
		usage, err := f.Ops.Usage(ctx, f.Caller, p)
		return usage, usage.Missing, err
	})
	accounts := []journal.Account{}
	for _, a := range answers {
		accounts = append(accounts, a.result.Accounts...)
	}
	return accounts, err
}

func (f Fleet) logs(ctx context.Context, since time.Duration, follow bool) ([]answer[ops.Log], error) {
	return gather(ctx, f, since, func(ctx context.Context, p ops.Period) (ops.Log, []string, error) {
		log, err := f.Ops.Log(ctx, f.Caller, ops.LogRequest{Period: p, Follow: follow})
		return log, log.Missing, err
	})
}

func merged(answers []answer[ops.Log]) []journal.Event {
	if len(answers) == 1 {
		return answers[0].result.Events
	}
	var events []journal.Event
	for _, a := range answers {
		events = append(events, a.result.Events...)
	}
	journal.Sort(events)
	return events
}

// answer is one host's.
type answer[Result any] struct {
	period  ops.Period
	result  Result
	missing []string // the names that it has never had
	err     error
}

// gather asks all hosts side by side. One of several that fails is a note, and the only one an error.
// So is a name that no host has had, unless one that might have had it did not answer.
func gather[Result any](
	ctx context.Context, f Fleet, since time.Duration, ask func(context.Context, ops.Period) (Result, []string, error),
) ([]answer[Result], error) {
	if err := (ops.Period{Names: f.Names}).Check(); err != nil {
		return nil, err
	}
	slots := semaphore.NewWeighted(atOnce)
	answers := parallel.Map(f.Hosts, len(f.Hosts), func(host string) (a answer[Result]) {
		a.period = ops.Period{Host: host, Names: f.Names, Since: since}
		a.result, a.err = inTurn(ctx, f, host, slots, func(ctx context.Context) (result Result, err error) {
			result, a.missing, err = ask(ctx, a.period)
			return result, err
		})
		return a
	})
	if only := answers[0]; len(answers) == 1 && only.err != nil {
		return nil, f.failure(only.period.Host, only.err)
	}
	for _, a := range answers {
		if a.err != nil {
			f.tellLeftOut(ctx, a.period.Host, a.err)
		}
	}
	var missing error
	for _, name := range answers[0].missing {
		if !slices.ContainsFunc(answers, func(a answer[Result]) bool { return !slices.Contains(a.missing, name) }) {
			missing = errors.Join(missing, fault.NoAgent(name))
		}
	}
	return answers, missing
}

func (f Fleet) failure(host string, err error) error {
	if host == Local {
		return err
	}
	return fault.New(fault.Unreachable, "%s: %s", host, f.problem(host, err))
}

func (f Fleet) tellLeftOut(ctx context.Context, host string, err error) {
	notes.Tellf(ctx, "%s is left out: %s", hostName(host), f.problem(host, err))
}

func hostName(host string) string { return cmp.Or(host, "this host") }
