package ops

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/deadline"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/plain"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/state"
	"github.com/spawn/spawn/membrane"
)

// ListRequest asks for these agents, or with no names for all.
type ListRequest struct {
	Host    string
	Names   []string
	Repeats bool // the caller will ask again and again, so plugins that it does not need are ended
}

// List returns agents by name. One whose record is damaged, or whose tmux does not answer in time, is
// unknown, with the reason. A name that has no record is an error, beside the others.
func (o *Ops) List(ctx context.Context, c caller.Caller, req ListRequest) ([]agent.Listed, error) {
	if elsewhere(c, req.Host) {
		return o.listElsewhere(ctx, c, req)
	}
	ctx, cancel := deadline.Extend(ctx, deadline.Overtime)
	defer cancel()
	looks, unreadable, err := o.looker(c).RefreshMany(ctx, req.Names)
	if err != nil {
		return nil, err
	}
	if req.Repeats {
		o.providers.Trim(ctx)
	}
	listed := make([]agent.Listed, 0, len(looks)+len(unreadable))
	for _, look := range looks {
		listed = append(listed, listing(look))
	}
	for _, name := range slices.Sorted(maps.Keys(unreadable)) {
		if errors.Is(unreadable[name], record.ErrDamaged) {
			damaged := agent.Status{Name: name, State: membrane.Unknown, Detail: unreadable[name].Error(), Host: c.Origin.Host}
			listed = append(listed, agent.Listed{Status: damaged})
		} else {
			err = errors.Join(err, unreadable[name])
		}
	}
	slices.SortFunc(listed, func(a, b agent.Listed) int { return cmp.Compare(a.Name, b.Name) })
	return listed, err
}

func listing(look *state.Look) agent.Listed {
	listed := agent.Listed{Status: look.Status, Age: max(look.Age, 1), Held: look.Record.Stalled()}
	if look.Since != nil {
		listed.InState = max(time.Since(*look.Since), 1)
	}
	return listed
}

// listElsewhere marks whatever a host says as that host's own, and makes it plain text, since it is shown beside other hosts' lists.
func (o *Ops) listElsewhere(ctx context.Context, c caller.Caller, req ListRequest) ([]agent.Listed, error) {
	listed, err := forward[[]agent.Listed](ctx, o, c, req.Host, listVerb, req)
	for i := range listed {
		s := &listed[i].Status
		if cell.CheckName(s.Name) != nil {
			return nil, fault.New(fault.Unreachable, "%s: it listed %.40q, which is not a name", req.Host, s.Name)
		}
		if !slices.Contains(membrane.States, s.State) {
			s.State = membrane.Unknown
		}
		s.Provider, s.Detail, s.Conversation = plain.Line(s.Provider), plain.Line(s.Detail), plain.Line(s.Conversation)
		s.Dir, s.Mode, s.Host = plain.Text(s.Dir), membrane.Mode(plain.Line(string(s.Mode))), req.Host
	}
	return listed, err
}
