package launch

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"slices"

	"al.essio.dev/pkg/shellescape"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/approval"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/internal/provider"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/worktree"
	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/membrane/handoff"
	"github.com/spawn/spawn/membrane/handoff/receiver"
	"github.com/spawn/spawn/tmuxlaunch"
)

// NoteVerb is the hidden command by which a run reports on itself.
const NoteVerb = "_note"

// job is a launch as it takes shape.
type job struct {
	sources
	provider   *provider.Provider
	record     *record.Record // as it will be saved, but for the process
	impliedAsk bool           // nobody set the mode, and the agent is made to ask
	// unnamedConversation means that the conversation's id is a placeholder.
	unnamedConversation bool
	env                 *environment
	request             membrane.Request
	plan                membrane.Plan
	route               membrane.Route
	server              tmuxlaunch.Server
	self                string
	notes               []string
	refusal             error // why a rehearsed launch would not be allowed
}

func (j *job) note(format string, args ...any) {
	j.notes = append(j.notes, fmt.Sprintf(format, args...))
}

// previous is the record of this same name to build on, or nil.
func (j *job) previous() *record.Record {
	if j.instance > 0 {
		return nil
	}
	return j.basis
}

func (j *job) status() agent.Status {
	r := j.record
	return agent.Status{
		Name: r.Name, Provider: r.Settings.Provider, State: membrane.Starting, Dir: r.Dir,
		PID: r.Run.Process.PID, Conversation: r.Conversation.ID, Mode: r.Mode(), Started: r.Run.Started,
	}
}

// notify is the command that reports on this run.
func (l *Launcher) notify(j *job) []string {
	return []string{j.self, NoteVerb, l.Store.Dir, l.Paths.ConfigHome, j.name, j.record.Run.Mark}
}

// prepare makes the plan. A rehearsal changes nothing; otherwise a worktree and a
// conversation are made, but only once nothing is left that could refuse the launch.
func (l *Launcher) prepare(o Order, src sources, rehearsal bool) (j *job, err error) {
	j = &job{sources: src, record: &record.Record{Name: src.name, Unit: o.Unit, Run: record.Run{Mark: rand.Text()}}}
	if j.self, err = os.Executable(); err != nil {
		return nil, err
	}
	for _, step := range []func(Order, *job) error{l.chooseSettings, checkSameAgent, l.classify, l.chooseEnv, l.chooseConversation, l.makePlan, l.chooseRoute} {
		if err := step(o, j); err != nil {
			return nil, err
		}
	}
	if j.record.Grant, j.refusal = l.Caller.Check(j.forApproval(o)); rehearsal {
		return j, nil
	}
	if j.refusal != nil {
		return nil, j.refusal
	}
	if w := j.record.Worktree; w != nil {
		if err := errors.Join(worktree.Ensure(w, j.record.Settings.Dir), os.MkdirAll(j.record.Dir, 0o700)); err != nil {
			return nil, err
		}
	}
	return j, l.nameConversation(o, j)
}

// classify finds what in the user's settings loosens the agent's questions.
func (l *Launcher) classify(_ Order, j *job) error {
	r, spec := j.record, j.provider.Spec
	var env map[string]string
	if j.cell != nil {
		env = j.cell.Env
		r.Cell, r.Flags = record.Cell{Path: j.cell.Path, Found: j.found, Digest: j.cell.Digest}, j.flags
		if j.cell.Warning != "" {
			j.note("%s", j.cell.Warning)
		}
	}
	if j.config.Warning != "" {
		j.note("%s", j.config.Warning)
	}
	args := r.Settings.Args
	if r.Shell = spec.Shell; spec.Shell {
		// An agent's CLI skips its questions just the same when it is run as a command.
		specs := l.Caller.Specs()
		for i, arg := range args {
			if at := slices.IndexFunc(specs, func(s membrane.Spec) bool { return s.Binary == proc.Program(arg) }); at >= 0 {
				p, err := l.Providers.Get(specs[at].Name)
				if err != nil {
					return err
				}
				spec, args = p.Spec, args[i+1:]
				break
			}
		}
	} else if flag := spec.ConversationFlag(args); flag != "" && j.name != "" {
		return fault.New(fault.Usage, "%s would pick a conversation, and a name has its own; use --fresh for a new one, or session_id in a cell", flag)
	}
	if r.Loosenings = spec.Loosenings(r.Settings.Mode, r.Settings.Sandbox, args, env); len(r.Loosenings) > 0 && j.impliedAsk {
		r.Settings.Mode = "" // it would contradict them
	}
	return nil
}

func (l *Launcher) makePlan(o Order, j *job) (err error) {
	r, s := &j.request, j.record.Settings
	r.Name, r.Dir, r.Model, r.Mode, r.Sandbox, r.Args, r.Prompt = j.name, j.record.Dir, s.Model, s.Mode, s.Sandbox, s.Args, o.Prompt
	if r.Conversation = j.record.Conversation.ID; j.name != "" {
		r.Hook, r.FilesDir = shellescape.QuoteCommand(append(l.notify(j), "conversation")), l.Store.FilesDir(j.name)
	}
	if j.plan, err = j.provider.Plan(*r); err != nil {
		return asUsage(err)
	}
	if j.plan.Dir == "" {
		j.plan.Dir = r.Dir
	}
	if j.plan.Binary, err = j.provider.Binary(j.plan.Binary, j.env.get("PATH"), l.Paths.Home, j.record.Settings.Dir); err != nil {
		return err
	}
	if j.plan.Binary, j.plan.Args, err = pastShim(j.plan.Binary, j.plan.Args, j.env.get("PATH")); err != nil {
		return fault.New(fault.Usage, "%v", err)
	}
	j.env.setAll(j.plan.Env)
	j.plan.Env = j.env.list()
	if err := handoff.Check(receiver.Command{Path: j.plan.Binary, Args: j.plan.Args, Env: j.plan.Env}); err != nil {
		return fault.New(fault.Usage, "%v", err)
	}
	if j.record.Run.Prompt = digest(o.Prompt); o.Prompt == "" && !r.Resume && len(j.provider.Spec.Args.Starter) == 0 {
		j.record.Run.Prompt = digest(r.Starter) // with no channel of its own, it starts a turn too
	}
	return nil
}

func (l *Launcher) chooseRoute(o Order, j *job) (err error) {
	j.server, err = tmuxlaunch.Find()
	situation := membrane.Situation{
		Name:          j.name,
		Detach:        o.Detach || j.name != "" && !o.Again && (o.Scripted || !l.Terminal && l.Caller.IsAgent()),
		InsideTmux:    os.Getenv("TMUX") != "",
		TmuxInstalled: err == nil,
		Terminal:      l.Terminal,
	}
	if err := describeConsole(&situation); err != nil {
		return err
	}
	// Asked here, since a plugin's errors lose their kind on the way.
	if _, err := (membrane.Base{}).PreLaunch(situation); errors.Is(err, membrane.ErrDetachUnnamed) {
		return fault.New(fault.Usage, "%v", err)
	}
	if j.route, err = j.provider.PreLaunch(situation); err != nil {
		return err
	}
	j.notes = append(j.notes, j.route.Notes...)
	// An agent goes back to the server that it was on, unless a restart of the machine has taken its folder.
	if previous := j.previous(); o.Again && previous != nil && previous.Run.Pane != nil && !previous.Run.Process.Rebooted() {
		if _, err := os.Stat(previous.Run.Pane.Server.Socket); err == nil {
			j.server = previous.Run.Pane.Server
		}
	}
	return nil
}

func (j *job) forApproval(o Order) approval.Launch {
	r := j.record
	a := approval.Launch{
		Name: j.name, Settings: r.Settings, Loosenings: r.Loosenings, Cell: j.cell, Found: j.found,
		Again: o.Again && j.basis != nil, Running: j.running(), Command: o.Command,
	}
	if j.cell != nil {
		a.Additions = j.flags.Changes(j.cell.Or(j.config.Settings))
	}
	if a.Again {
		a.Earlier = j.basis.Grant
	}
	return a
}

func asUsage(err error) error {
	if errors.Is(err, membrane.ErrSetting) {
		return fault.New(fault.Usage, "%v; remove that setting", err)
	}
	return err
}

// digest stands for a text that is not to be kept.
func digest(text string) string {
	if text == "" {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(text)))[:32]
}
