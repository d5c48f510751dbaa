package launch

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/engine"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/internal/provider"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/membrane"
)

// Choice is the settings in effect, which do not depend on the caller's variables.
type Choice struct {
	Sources
	Provider   *provider.Provider
	Settings   cell.Settings
	Place      Place
	Loosenings []engine.Loosening
	Notes      []string // what the user should know if it goes ahead
}

// Choose takes flags, then the cell or else the record, then config.yaml, then the defaults.
func (p Planner) Choose(ctx context.Context, src Sources) (Choice, error) {
	settings := src.layered()
	chosen, err := p.provider(ctx, src, settings.Provider)
	if err != nil {
		return Choice{}, err
	}
	settings.Provider = chosen.Spec.Name
	if !chosen.Spec.Shell { // the defaults are for agents
		settings = settings.Or(src.Config.Settings)
	}
	place, err := p.choosePlace(ctx, src, settings.Dir)
	if err != nil {
		return Choice{}, err
	}
	settings.Dir = place.Project
	if err := src.checkSameAgent(chosen.Spec, place.Dir); err != nil {
		return Choice{}, err
	}
	loosenings, err := p.classify(ctx, src, chosen.Spec, settings)
	if err != nil {
		return Choice{}, err
	}
	if len(loosenings) == 0 { // asking would contradict them
		settings.Mode = cmp.Or(settings.Mode, src.impliedMode(chosen.Spec, p.MustAsk))
	}
	notes := slices.Concat(place.notes, src.warnings())
	return Choice{Sources: src, Provider: chosen, Settings: settings, Place: place, Loosenings: loosenings, Notes: notes}, nil
}

// lastSettings are those to build on, which may be empty.
func (s Sources) lastSettings() cell.Settings {
	if s.Basis == nil {
		return cell.Settings{}
	}
	return s.Basis.Settings
}

// layered merges the flags with the cell or else the record. Of config.yaml it takes only the provider.
func (s Sources) layered() cell.Settings {
	settings, last := s.Flags, s.lastSettings()
	switch {
	case s.Cell != nil:
		settings = settings.Or(s.Cell.Settings)
	case settings.Provider == "" || settings.Provider == last.Provider:
		remembered := last
		remembered.Dir = ""     // choosePlace recalls that, and says so
		remembered.OnLimit = "" // no flag sets that, so it is as config.yaml has it now
		settings = settings.Or(remembered)
	}
	// A cell that names no provider must not follow config.yaml away from its conversation.
	settings.Provider = cmp.Or(settings.Provider, last.Provider, s.Config.Provider)
	return settings
}

// impliedMode is the mode of a launch that sets none. An agent that was made to ask goes on
// asking, unless that came from a version of its cell that has been edited since.
func (s Sources) impliedMode(spec membrane.Spec, mustAsk bool) membrane.Mode {
	_, canAsk := spec.Modes[membrane.Ask]
	askedBefore := s.Request.Repeats() && s.lastSettings().Mode == membrane.Ask && (s.Cell == nil || s.Basis.Cell.Digest == s.Cell.Digest)
	if canAsk && !spec.Shell && (mustAsk || askedBefore) {
		return membrane.Ask
	}
	return ""
}

func (s Sources) warnings() (warnings []string) {
	if s.Cell != nil && s.Cell.Warning != "" {
		warnings = append(warnings, s.Cell.Warning)
	}
	if s.Config.Warning != "" {
		warnings = append(warnings, s.Config.Warning)
	}
	return warnings
}

// cellEnv is the variables that the cell sets, if there is one.
func (s Sources) cellEnv() map[string]string {
	if s.Cell == nil {
		return nil
	}
	return s.Cell.Env
}

// provider loads the one with this name, or with none the default.
func (p Planner) provider(ctx context.Context, src Sources, name string) (*provider.Provider, error) {
	if name == "" {
		var err error
		if name, err = p.Providers.Default(p.Caller.Env); err != nil {
			return nil, err
		}
	}
	found, err := p.Providers.Get(ctx, name)
	if fault.Is(err, fault.Usage) && src.Cell != nil && src.Cell.Provider == name {
		return nil, fault.New(fault.BadCell, "%s: provider: %v", src.Cell.At("provider"), err)
	}
	return found, err
}

// checkSameAgent keeps a name from carrying its conversation to another provider or folder, unless its own folder has moved.
func (s Sources) checkSameAgent(spec membrane.Spec, dir string) error {
	var was string
	switch previous := s.previous(); {
	case previous == nil, s.Request.Fresh:
		return nil
	case spec.Name != previous.Settings.Provider:
		was = "under " + previous.Settings.Provider
	case samePath(dir, previous.Dir):
		return nil
	case !isGone(previous.Dir):
		was = "in " + previous.Dir
	case spec.Store.Portable, previous.Conversation.ID == "":
		return nil
	default:
		return fault.New(fault.Usage, "%s resumes a conversation only in the folder where it began, and %s is gone; move the folder back, or add --fresh to start a new one in %s",
			spec.Name, previous.Dir, dir)
	}
	return fault.New(fault.Usage, "%s last ran %s; add --fresh to start a new conversation under that name, or pick another name", s.Name, was)
}

func isGone(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// classify finds what in the user's settings loosens the agent's questions.
func (p Planner) classify(ctx context.Context, src Sources, spec membrane.Spec, s cell.Settings) ([]engine.Loosening, error) {
	if !spec.Shell {
		if flag := engine.ConversationFlag(spec, s.Args); flag != "" && src.Name != "" {
			return nil, fault.New(fault.Usage, "%s would pick a conversation, and a name has its own; use --fresh for a new one, or session_id in a cell", flag)
		}
		return engine.Loosenings(spec, s.Mode, s.Sandbox, s.Args, src.cellEnv()), nil
	}
	// An agent's CLI skips its questions just the same when it is run as a command.
	for i, arg := range s.Args {
		at := slices.IndexFunc(p.Agents, func(agent membrane.Spec) bool { return agent.Binary == proc.Program(arg) })
		if at < 0 {
			continue
		}
		agent, err := p.Providers.Get(ctx, p.Agents[at].Name)
		if err != nil {
			return nil, err
		}
		return engine.Loosenings(agent.Spec, s.Mode, s.Sandbox, s.Args[i+1:], src.cellEnv()), nil
	}
	return engine.Loosenings(spec, s.Mode, s.Sandbox, s.Args, src.cellEnv()), nil
}

// request is as much of the membrane's request as the settings give.
func (c Choice) request() membrane.Request {
	s := c.Settings
	return membrane.Request{Name: c.Name, Dir: c.Place.Dir, Model: s.Model, Effort: s.Effort, Mode: s.Mode, Sandbox: s.Sandbox, Args: s.Args}
}

// Review is Choose for a launch that somebody else will make. It also checks that the provider can honour the settings, and open the conversation.
func (p Planner) Review(ctx context.Context, src Sources) (Choice, error) {
	choice, err := p.Choose(ctx, src)
	if err != nil {
		return choice, err
	}
	if _, err := choice.Provider.Membrane(ctx).Plan(choice.request()); err != nil {
		return choice, asUsage(err)
	}
	return choice, p.reviewConversation(ctx, choice)
}

// flagsOverCell are kept, so that a restart can put them over the cell as it is then.
func (c Choice) flagsOverCell() cell.Settings {
	if c.Cell == nil {
		return cell.Settings{}
	}
	return c.Flags
}

// Amend puts the choice on the record of a run that has ended, for a unit to launch with its own environment.
func (c Choice) Amend(r *record.Record, grant record.Grant) {
	if r.FailedAtStart && r.Prior != nil {
		r.Conversation = r.Prior.Conversation
	}
	if c.Request.Fresh {
		r.Conversation = record.Conversation{Pinned: r.Conversation.Pinned}
	}
	if c.Settings.Auth != r.Settings.Auth {
		r.Billing = nil
	}
	r.FailedAtStart = false
	r.Settings, r.Flags, r.Grant = c.Settings, c.flagsOverCell(), grant
	r.Dir, r.Worktree = c.Place.Dir, c.Place.Worktree
}
