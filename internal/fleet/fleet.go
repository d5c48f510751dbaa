// Package fleet lists and watches the agents of several hosts as one, and reads their journals.
package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/deadline"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/ops"
	"github.com/spawn/spawn/internal/parallel"
	"github.com/spawn/spawn/membrane"
)

// Local is the name of this machine among the hosts.
const Local = ""

// DefaultTimeout is how long a host has to answer.
const DefaultTimeout = 5 * time.Second

// atOnce bounds the ssh clients that run together.
const atOnce = 32

// Fleet is a set of hosts, as one caller sees them.
type Fleet struct {
	Ops     *ops.Ops
	Caller  caller.Caller
	Hosts   []string
	Names   []string // only these agents, if any are given
	Timeout time.Duration
}

// Report is one host's agents at one moment, or the reason that it gave none.
type Report struct {
	Host    string
	Agents  []agent.Listed
	Problem string
}

// Row is a line of a list.
type Row struct {
	agent.Listed
	HostDown bool // it stands for a whole host, so it has no name, and its detail is the problem
}

// BadTurn reports that the agent's last turn ended, and not as done.
func (r Row) BadTurn() bool { return r.Turn != nil && r.Turn.Outcome.Bad() }

// Rows gives a host that did not answer a line too, so that its agents are not taken for gone.
func (r Report) Rows() []Row {
	if r.Problem != "" {
		host := agent.Status{Host: r.Host, State: membrane.Unknown, Detail: r.Problem}
		return []Row{{Listed: agent.Listed{Status: host}, HostDown: true}}
	}
	rows := make([]Row, len(r.Agents))
	for i, listed := range r.Agents {
		rows[i].Listed = listed
	}
	return rows
}

func (f Fleet) timeout() time.Duration { return cmp.Or(f.Timeout, DefaultTimeout) }

// inTurn makes a request of one host once a slot is free, all within the timeout.
func inTurn[Result any](ctx context.Context, f Fleet, host string, slots *semaphore.Weighted, request func(context.Context) (Result, error)) (none Result, err error) {
	ctx, cancel := context.WithTimeout(ctx, f.timeout())
	defer cancel()
	if host != Local {
		if err := slots.Acquire(ctx, 1); err != nil {
			return none, err
		}
		defer slots.Release(1)
	}
	return request(ctx)
}

// problem says why a host gave no answer, without its name.
func (f Fleet) problem(host string, err error) string {
	if fault.Is(err, fault.Timeout) {
		return fmt.Sprintf("no answer within %s", f.timeout())
	}
	return strings.TrimPrefix(err.Error(), host+": ")
}

func (f Fleet) ask(ctx context.Context, req ops.ListRequest, slots *semaphore.Weighted) Report {
	agents, err := inTurn(ctx, f, req.Host, slots, func(ctx context.Context) ([]agent.Listed, error) { return f.Ops.List(ctx, f.Caller, req) })
	if err != nil {
		return Report{Host: req.Host, Problem: f.problem(req.Host, err)}
	}
	unwanted := func(a agent.Listed) bool { return len(f.Names) > 0 && !slices.Contains(f.Names, a.Name) }
	return Report{Host: req.Host, Agents: slices.DeleteFunc(agents, unwanted)}
}

// List asks all hosts side by side. A name that no host has is an error, unless one that might have it did not answer.
func (f Fleet) List(ctx context.Context) ([]Report, error) {
	slots := semaphore.NewWeighted(atOnce)
	reports := parallel.Map(f.Hosts, len(f.Hosts), func(host string) Report { return f.ask(ctx, ops.ListRequest{Host: host}, slots) })
	var missing error
	for _, name := range f.Names {
		if !slices.ContainsFunc(reports, func(r Report) bool { return r.mayHave(name) }) {
			missing = errors.Join(missing, fault.NoAgent(name))
		}
	}
	return reports, missing
}

func (r Report) mayHave(name string) bool {
	return r.Problem != "" || slices.ContainsFunc(r.Agents, func(a agent.Listed) bool { return a.Name == name })
}

// Watch reports on each host at its own pace, so that a slow one holds up no other, until ctx ends.
func (f Fleet) Watch(ctx context.Context, every time.Duration) <-chan Report {
	reports, slots := make(chan Report), semaphore.NewWeighted(atOnce)
	var group sync.WaitGroup
	for _, host := range f.Hosts {
		group.Go(func() {
			for pause := time.Duration(0); deadline.Sleep(ctx, pause) == nil; {
				report := f.ask(ctx, ops.ListRequest{Host: host, Repeats: true}, slots)
				if ctx.Err() != nil {
					return
				}
				select {
				case reports <- report:
				case <-ctx.Done():
				}
				pause = every
				if report.Problem != "" {
					pause = 5 * every // a server may ban a client that keeps failing
				}
			}
		})
	}
	go func() {
		group.Wait()
		close(reports)
	}()
	return reports
}
