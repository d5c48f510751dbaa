package ops

import (
	"context"
	"slices"
	"strings"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/plain"
	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/state"
	"github.com/spawn/spawn/membrane"
)

// ReportRequest is a program's word on its own state.
type ReportRequest struct {
	State  string
	Detail string // the question, if it is blocked
}

// maxDetail is above what a screen could show of a question.
const maxDetail = 64 << 10

var reportable = []membrane.State{membrane.Starting, membrane.Idle, membrane.Working, membrane.Blocked, membrane.Unknown}

// Report sets the state of the agent that the caller runs under, until its next report. It goes by ancestry alone, which no variable can fake.
func (o *Ops) Report(ctx context.Context, c caller.Caller, req ReportRequest) (agent.Status, error) {
	said := membrane.State(strings.ToLower(req.State))
	switch {
	case !slices.Contains(reportable, said):
		return agent.Status{}, fault.New(fault.Usage, "%q is not a state to report; there are starting, idle, working, blocked and unknown", req.State)
	case len(req.Detail) > maxDetail:
		return agent.Status{}, fault.New(fault.Usage, "--detail is over the limit of 64 KB")
	}
	if said == membrane.Unknown {
		said = "" // it takes its word back
	}
	r := o.enclosing(c.Lineage)
	if r == nil {
		return agent.Status{}, fault.New(fault.NoSuchAgent, "only a program that spawn started under a name, or a descendant of it, can report its state")
	}
	err := o.store.UpdateRun(ctx, r.Name, r.Run.Mark, func(r *record.Record) {
		r.Run.Said.State, r.Run.Said.Detail = said, plain.Line(req.Detail)
	})
	if err != nil {
		return agent.Status{}, err
	}
	// The next report may come before anybody else looks.
	look, err := o.looker(c).Refresh(ctx, r.Name, state.Options{})
	if err != nil {
		return agent.Status{}, err
	}
	return look.Status, nil
}

// enclosing returns the record of the nearest of these processes that has one, or nil. What runs under a tmux server is not its starter's.
func (o *Ops) enclosing(lineage []proc.Info) *record.Record {
	for _, process := range lineage {
		if r := o.store.ByProcess(process.ID); r != nil || process.IsTmuxServer() {
			return r
		}
	}
	return nil
}
