package launch

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"al.essio.dev/pkg/shellescape"

	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/handoff"
	"github.com/spawn/spawn/internal/handoff/receiver"
	"github.com/spawn/spawn/internal/ledger"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/transcript"
	"github.com/spawn/spawn/membrane"
)

// HookVerb is the hidden command by which a run reports on itself. Running agents have it in their hooks.
const HookVerb = "_note"

// Plan is a launch that is ready to run. It is made once, and every route executes it.
type Plan struct {
	Choice
	Command receiver.Command
	Files   map[string]string // what the CLI needs on disk

	draft  draft
	envSet []string
}

// draft is what goes into the membrane's plan, beside the settings.
type draft struct {
	mark         string
	billing      []string
	env          environment
	conversation conversation
}

// Conversation returns the one that the agent will be in. Its id is empty if only the CLI can choose that.
func (p Plan) Conversation() record.Conversation { return p.draft.conversation.Conversation }

// Plan adds the environment and the conversation, and has the membrane make the command. It changes nothing.
func (p Planner) Plan(ctx context.Context, c Choice) (Plan, error) {
	if p.Caller.Self == "" {
		return Plan{}, errors.New("the system does not say where spawn's own executable is")
	}
	billing, err := chooseBilling(c, p.Caller.Env)
	if err != nil {
		return Plan{}, err
	}
	want, err := p.wanted(ctx, c)
	if err != nil {
		return Plan{}, err
	}
	home := p.chooseHome(c, want, p.environment(c, billing))
	conversation, err := p.openConversation(ctx, c, want, home)
	if err == nil {
		conversation, err = p.withLookup(ctx, c, conversation, home.env)
	}
	if err != nil {
		return Plan{}, err
	}
	c.Notes = slices.Concat(c.Notes, billing.notes, want.notes, home.notes, conversation.notes)
	return p.command(ctx, c, draft{mark: rand.Text(), billing: billing.passed, env: home.env, conversation: conversation})
}

func (p Planner) command(ctx context.Context, c Choice, d draft) (Plan, error) {
	req := c.request()
	prompt, err := c.Provider.Spec.Input.Guard(c.Request.Prompt)
	if err != nil {
		return Plan{}, fault.Invalid(err)
	}
	req.Prompt, req.Starter = prompt, c.starter()
	req.Conversation, req.Resume = d.conversation.ID, d.conversation.opening == resumed
	req.StarterChanged = req.Resume && d.conversation.Starter != digest(req.Starter)
	var hook []string
	if c.Name != "" {
		hook = []string{p.Caller.Self, HookVerb, p.Store.Dir, p.Paths.ConfigHome, c.Name, d.mark}
		// It never fails, since an agent would take that as a reason to drop the user's prompt.
		req.Hook = fmt.Sprintf("%s conversation || true >%s || true", shellescape.QuoteCommand(hook), shellescape.Quote(p.Store.MissedFile(c.Name, d.mark)))
		req.FilesDir, req.Spawn = p.Store.FilesDir(c.Name), p.Caller.Self
	}
	made, err := c.Provider.Membrane(ctx).Plan(req)
	if err != nil {
		return Plan{}, asUsage(err)
	}
	binary, err := c.Provider.Binary(made.Binary, d.env.list, p.Paths.Home, c.Place.Project)
	if err != nil {
		return Plan{}, err
	}
	binary, args, err := pastShim(binary, made.Args, d.env.list.Get("PATH"))
	if err != nil {
		return Plan{}, fault.Invalid(err)
	}
	env := d.env.with(made.Env...)
	if c.Name != "" {
		if env, err = env.withVariables(c.Provider.Spec.Env, req); err != nil {
			return Plan{}, err
		}
	}
	command := receiver.Command{Path: binary, Args: args, Env: env.list, Dir: cmp.Or(made.Dir, req.Dir), After: hook}
	if err := handoff.Check(command); err != nil {
		return Plan{}, fault.Invalid(err)
	}
	return Plan{Choice: c, Command: command, Files: made.Files, draft: d, envSet: env.set}, nil
}

// Prepare makes the worktree, and lets the membrane name a new conversation, which may mean
// running its CLI. It is for when nothing is left that could refuse the launch.
func (p Planner) Prepare(ctx context.Context, plan Plan) (Plan, error) {
	if err := p.preparePlace(ctx, plan.Choice); err != nil {
		return Plan{}, err
	}
	d := plan.draft
	if d.conversation.opening != placeholder {
		return plan, nil
	}
	id, err := plan.Provider.Membrane(ctx).NewConversation(membrane.Workspace{Binary: plan.Command.Path, Dir: plan.Command.Dir, Env: plan.Command.Env})
	if err == nil {
		err = cell.CheckID(id)
	}
	if err != nil {
		return Plan{}, fmt.Errorf("cannot start a conversation: %w", err)
	}
	d.conversation.ID, d.conversation.opening = id, named
	return p.command(ctx, plan.Choice, d)
}

// Record returns the record that the plan gives its name, but for the run's process.
func (p Plan) Record() *record.Record {
	r := &record.Record{
		Name: p.Name, Dir: p.Place.Dir, Worktree: p.Place.Worktree, Unit: p.Request.Unit,
		Settings: p.Settings, Flags: p.flagsOverCell(), Shell: p.Provider.Spec.Shell,
		Billing: p.draft.billing, Loosenings: p.Loosenings, Conversation: p.Conversation(), Prior: p.prior(),
		Run: record.Run{Mark: p.draft.mark, Starter: digest(p.starter()), Prompt: digest(p.firstTurn())},
	}
	if p.Cell != nil {
		r.Cell = record.Cell{Path: p.Cell.Path, Found: p.CellOrigin == CellInFolder, Digest: p.Cell.Digest}
	}
	if p.Provider.Spec.Transcript.Whole() {
		r.Run.Offset = p.draft.conversation.records
	} else if p.draft.conversation.opening == resumed {
		r.Run.Offset = transcript.Size(r.Conversation.Transcript)
	}
	if p.Last != nil {
		r.Run.Crashes = p.Last.Crashes()
	}
	return r
}

// entry returns the launch as the name's ledger has it. A provider that shows no state has no turns.
func (p Plan) entry(by fate.By) ledger.Launch {
	how := ledger.Launch{By: by, Detail: p.Settings.Provider + " in " + p.Place.Dir}
	if p.Provider.HasRules() {
		how.Prompt = p.firstTurn()
	}
	return how
}

// firstTurn returns the text that starts a turn at launch, or "". A starter with no channel of its own does.
func (p Plan) firstTurn() string {
	spec := p.Provider.Spec
	if p.draft.conversation.opening == resumed || len(spec.Args.Starter) > 0 || spec.StarterInFiles() {
		return p.Request.Prompt
	}
	return cmp.Or(p.Request.Prompt, p.starter())
}

// prior returns the last record that started well, for the name to go back to if this run does not.
func (s Sources) prior() *record.Record {
	switch previous := s.previous(); {
	case previous == nil:
		return nil
	case previous.FailedAtStart:
		return previous.Prior
	default:
		prior := *previous
		prior.Prior, prior.Ledger = nil, ledger.Ledger{}
		return &prior
	}
}
