// Package fleet lists and watches the agents of several hosts as one.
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
	"github.com/spawn/spawn/internal/paths"
	"github.com/spawn/spawn/internal/remote"
	"github.com/spawn/spawn/membrane"
)

// Local is the name of this machine among the hosts.
const Local = ""

// DefaultDeadline is how long a host has to answer.
const DefaultDeadline = 5 * time.Second

// atOnce bounds the ssh clients that run together.
const atOnce = 32

// Fleet is a set of hosts.
type Fleet struct {
	Supervisor *agent.Supervisor
	Paths      paths.Paths
	Hosts      []string
	Names      []string // only these agents, if any are given
	Deadline   time.Duration
}

// ask lists one host. A failure is a row with no name, so that the rest still show.
func (f Fleet) ask(ctx context.Context, host string, slots *semaphore.Weighted) (statuses []agent.Status) {
	deadline := cmp.Or(f.Deadline, DefaultDeadline)
	ctx, cancel := context.WithTimeout(ctx, deadline)
	defer cancel()
	var err error
	if host == Local {
		statuses, err = f.Supervisor.List()
	} else if err = slots.Acquire(ctx, 1); err == nil {
		statuses, err = remote.List(ctx, f.Paths, host)
		slots.Release(1)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("no answer within %s", deadline)
	}
	if err != nil {
		return []agent.Status{{Host: host, State: membrane.Unknown, Detail: strings.TrimPrefix(err.Error(), host+": ")}}
	}
	return slices.DeleteFunc(statuses, func(s agent.Status) bool { return len(f.Names) > 0 && !slices.Contains(f.Names, s.Name) })
}

// List asks all hosts in parallel, and returns by the deadline.
func (f Fleet) List(ctx context.Context) []agent.Status {
	answers, slots := make([][]agent.Status, len(f.Hosts)), semaphore.NewWeighted(atOnce)
	var group sync.WaitGroup
	for i, host := range f.Hosts {
		group.Go(func() { answers[i] = f.ask(ctx, host, slots) })
	}
	group.Wait()
	return slices.Concat(answers...)
}

// Report is one host's agents at one moment.
type Report struct {
	Host     string
	Statuses []agent.Status
}

// Watch reports on each host at its own pace, so that a slow one holds up no other, until ctx ends.
func (f Fleet) Watch(ctx context.Context, every time.Duration) <-chan Report {
	reports, slots := make(chan Report), semaphore.NewWeighted(atOnce)
	var group sync.WaitGroup
	for _, host := range f.Hosts {
		group.Go(func() {
			for ctx.Err() == nil {
				report, pause := Report{host, f.ask(ctx, host, slots)}, every
				if host == Local && !slices.ContainsFunc(report.Statuses, func(s agent.Status) bool { return s.State == membrane.Starting }) {
					f.Supervisor.Providers.Trim()
				}
				if len(report.Statuses) == 1 && report.Statuses[0].Name == "" {
					pause = 5 * every // a server may ban a client that keeps failing
				}
				if ctx.Err() != nil {
					return
				}
				select {
				case reports <- report:
				case <-ctx.Done():
				}
				select {
				case <-time.After(pause):
				case <-ctx.Done():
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

// Screen returns what an agent's terminal shows now.
func (f Fleet) Screen(ctx context.Context, host, name string) (string, error) {
	if host == Local {
		return f.Supervisor.Screen(name)
	}
	ctx, cancel := context.WithTimeout(ctx, DefaultDeadline)
	defer cancel()
	out, _, err := remote.Output(ctx, f.Paths, host, "read", "--screen", name)
	return string(out), err
}
