package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/engine"
	"github.com/spawn/spawn/internal/environ"
	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/paths"
	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/state"
	"github.com/spawn/spawn/internal/systemd"
	"github.com/spawn/spawn/internal/transcript"
	"github.com/spawn/spawn/membrane"
)

// identity says whether a caller is an agent, and what it may then hand on.
type identity struct {
	agentSign string          // why it counts as an agent; empty if it does not
	by        fate.By         // what the journal calls it
	agents    []membrane.Spec // every agent's CLI that it may be running under

	// These are of the agent that ancestry proves the caller to be.
	provider string
	holds    []engine.Loosening // what it may do now without asking
}

func (i identity) isAgent() bool { return i.agentSign != "" }

// asks reports whether the caller is an agent that is not known to run without asking.
func (i identity) asks() bool {
	return i.isAgent() && !slices.ContainsFunc(i.holds, func(held engine.Loosening) bool { return held.Full })
}

// identify goes by ancestry first, which no variable can fake.
func (o *Ops) identify(ctx context.Context, c caller.Caller) identity {
	who, parent := o.recognise(ctx, c)
	if parent != nil {
		who.provider, who.holds = parent.Settings.Provider, o.stillHeld(ctx, c, parent)
	}
	return who
}

// by returns what the journal calls the caller.
func (o *Ops) by(ctx context.Context, c caller.Caller) fate.By {
	who, _ := o.recognise(ctx, c)
	return who.by
}

// recognise returns all but what the caller holds, and the record of the agent that it runs under, if any.
func (o *Ops) recognise(ctx context.Context, c caller.Caller) (identity, *record.Record) {
	who := identity{agents: slices.DeleteFunc(o.providers.BuiltInSpecs(), func(s membrane.Spec) bool { return s.Shell })}
	parent, program := o.nearestAgent(c.Lineage, who.agents)
	if program != "" {
		who.agentSign = "it runs under " + program
	}
	agentName := ""
	named, _ := o.store.Load(c.Env.Get(paths.NameVar))
	for _, r := range []*record.Record{parent, named} {
		if r == nil || r.Shell {
			continue
		}
		who.agentSign, agentName = cmp.Or(who.agentSign, "it runs under the agent "+r.Name), cmp.Or(agentName, r.Name)
		if p, err := o.providers.Get(ctx, r.Settings.Provider); err == nil {
			who.agents = append(who.agents, p.Spec) // a plugin's markers are known only to it
		}
	}
	var markers []string
	for _, spec := range who.agents {
		markers = append(markers, spec.Markers...)
	}
	if set := c.Env.Names(markers); len(set) > 0 {
		who.agentSign = cmp.Or(who.agentSign, "an agent has set "+set[0])
		setter := slices.IndexFunc(who.agents, func(s membrane.Spec) bool { return environ.Match(s.Markers, set[0]) })
		program = cmp.Or(program, who.agents[setter].Name)
	}
	if c.Origin.Agent {
		who.agentSign = cmp.Or(who.agentSign, "an agent on another host called it")
	}
	who.by = journalName(ctx, c, who, cmp.Or(agentName, program))
	return who, parent
}

// journalName calls an agent that spawn did not start by its CLI's name.
func journalName(ctx context.Context, c caller.Caller, who identity, agent string) fate.By {
	switch {
	case c.Origin.By != "":
		return c.Origin.By
	case agent != "":
		return fate.ByAgent(agent)
	case c.Env.Get(systemd.UnitVar) != "":
		return fate.Unit
	case whyNotPerson(ctx, c, who) == "":
		return fate.Person
	}
	return fate.Script
}

// nearestAgent returns the record of the nearest ancestor that is an agent, or else the name of one that has no record.
// A CLI may be several processes of its own name, so one without a record belongs to a recorded one only through an unbroken line of those.
func (o *Ops) nearestAgent(lineage []proc.Info, agents []membrane.Spec) (recorded *record.Record, unrecorded string) {
	for _, process := range lineage {
		if r := o.store.ByProcess(process.ID); r != nil && !r.Shell {
			return r, ""
		}
		program := ""
		for _, name := range process.Programs() {
			if slices.ContainsFunc(agents, func(s membrane.Spec) bool { return s.Binary == name }) {
				program = name
			}
		}
		if unrecorded != "" && program != unrecorded {
			break
		}
		unrecorded = program
	}
	return nil, unrecorded
}

// stillHeld returns the loosenings that an agent was launched with, less those that a person has taken back.
func (o *Ops) stillHeld(ctx context.Context, c caller.Caller, r *record.Record) []engine.Loosening {
	if len(r.Loosenings) == 0 {
		return nil
	}
	look, err := o.looker(c).Look(ctx, r.Name, state.Options{Screen: true})
	if err != nil || look.State.Over() || look.Record.Run.Mark != r.Run.Mark {
		return nil
	}
	cli, permissions := look.Observation.CLI, ""
	if cli.Traits.Reads {
		permissions, _ = transcript.LastPermissions(look.Membrane.Membrane(ctx), look.Record.Conversation.Transcript) // the screen still counts
	}
	return slices.DeleteFunc(slices.Clone(r.Loosenings), func(held engine.Loosening) bool { return held.UndoneBy(cli.Screen, permissions) })
}

// whyNotPerson returns "" if the caller is one.
func whyNotPerson(ctx context.Context, c caller.Caller, who identity) string {
	switch {
	case who.isAgent():
		return who.agentSign
	case !c.Terminal.Input:
		return "it has no terminal"
	case !c.Tmux().Inside() && !slices.ContainsFunc(c.Lineage, proc.Info.IsTmuxServer):
		return ""
	}
	// Any script can get a terminal from `tmux new-session -d`.
	switch pane, view, err := c.Pane(ctx); {
	case err != nil:
		return fmt.Sprintf("it is inside tmux, and not in a pane that spawn can find (%v)", err)
	case !view.Attached:
		return "nobody is attached to its tmux session, " + pane.Session
	}
	return ""
}

// unwatched reports that the caller is in a tmux session with no client. A switch
// of client from there would take over somebody else's terminal.
func unwatched(ctx context.Context, c caller.Caller) bool {
	if !c.Tmux().Inside() {
		return false
	}
	_, view, err := c.Pane(ctx)
	return err == nil && !view.Attached
}
