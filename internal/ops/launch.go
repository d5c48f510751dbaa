package ops

import (
	"context"
	"errors"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/handoff/receiver"
	"github.com/spawn/spawn/internal/launch"
	"github.com/spawn/spawn/internal/notes"
	"github.com/spawn/spawn/internal/remote"
	"github.com/spawn/spawn/membrane"
)

// LaunchRequest asks for an agent.
type LaunchRequest struct {
	Host     string
	Target   string // a cell's path, a name under cells/, or a name launched before
	CellFile string
	Name     string
	RunOptions

	Detach      Detach
	NewInstance bool // run as the next free NAME-2, NAME-3...
	Worktree    bool
	NeedsID     bool // the conversation gets an id even if the agent has no name

	// Commands are the words that a mistyped Target may have been meant for.
	Commands []string
}

// Detach says when an agent gets a session of its own, with nobody attached.
type Detach = launch.Detach

// The choices, but for the default, which leaves it to the provider's route.
const (
	DetachIfNamed = launch.DetachIfNamed
	DetachAlways  = launch.DetachAlways
)

// ErrNothingToLaunch is a request with nothing in it, in a folder with no cell.
var ErrNothingToLaunch = launch.ErrNothingToLaunch

// Launched is an agent that is running, or has run. With an error, it is empty unless the launch got as far as its plan.
type Launched struct {
	Agent   agent.Status `json:"agent"`
	Existed bool         `json:"existed"` // it was running already
	Way     membrane.Way `json:"way"`
	FirstID string       `json:"first_id"` // the conversation's id at launch, if that was known

	// At most one of these is left for the caller to do.
	Attach bool           `json:"-"` // show the agent on its terminal
	Exec   *InPlace       `json:"-"`
	Remote *RemoteSession `json:"-"`
}

// InPlace is an agent that is on record as the caller's own process. The caller executes it, and calls [Ops.ExecFailed] if it cannot.
type InPlace struct {
	Command    receiver.Command
	Name, Mark string
}

// RemoteSession is a request that may end on the terminal, which the caller shows by running ssh there.
type RemoteSession struct {
	remote.Session
	ReadsStdin bool
}

func (r LaunchRequest) commandLine() commandLine {
	var l commandLine
	if r.Target != "" {
		l = commandLine{r.Target}
	}
	l = l.toggle("detach", r.Detach == DetachAlways).option("name", r.Name).option("cell", r.CellFile)
	return l.toggle("new-instance", r.NewInstance).toggle("worktree", r.Worktree).toggle("print-id", r.NeedsID).run(r.RunOptions)
}

// Launch starts an agent, unless its name is running.
func (o *Ops) Launch(ctx context.Context, c caller.Caller, req LaunchRequest) (Launched, error) {
	if elsewhere(c, req.Host) {
		return o.launchElsewhere(ctx, c, req)
	}
	l, request, err := o.launcherFor(ctx, c, req)
	if err != nil {
		return Launched{}, err
	}
	return l.launch(ctx, request)
}

func (o *Ops) launchElsewhere(ctx context.Context, c caller.Caller, req LaunchRequest) (Launched, error) {
	if req.Detach == DetachAlways {
		return forward[Launched](ctx, o, c, req.Host, launchVerb, req)
	}
	session := RemoteSession{Session: newSession(ctx, o, c, req.Host, launchVerb, req)}
	if staysHere := req.Detach != DetachIfNamed && !req.NoWait; staysHere {
		session = session.onTerminal(c)
		// An agent with no name runs in place, where it may be a filter.
		session.ReadsStdin = session.ReadsStdin || !c.Terminal.Input && req.Name == "" && req.Target == ""
	}
	return Launched{Remote: &session}, nil
}

func (o *Ops) launcherFor(ctx context.Context, c caller.Caller, req LaunchRequest) (launcher, launch.Request, error) {
	flags, err := o.settings(c, req.Flags)
	if err != nil {
		return launcher{}, launch.Request{}, err
	}
	l := o.newLauncher(c, o.identify(ctx, c), req.commandLine(), req.NoWait)
	// An agent's tool call must come back, even inside tmux.
	if req.NoWait || l.who.isAgent() && !c.Terminal.Interactive() {
		req.Detach = max(req.Detach, DetachIfNamed)
	}
	return l, launch.Request{
		Target: req.Target, CellFile: req.CellFile, Name: req.Name, Flags: flags, Prompt: req.Prompt, Detach: req.Detach,
		Fresh: req.Fresh, NewInstance: req.NewInstance, Worktree: req.Worktree, NeedsID: req.NeedsID, Commands: req.Commands,
	}, nil
}

// DryRun returns the plan that Launch would execute. It takes no lock and makes no commit, so it changes nothing.
func (o *Ops) DryRun(ctx context.Context, c caller.Caller, req LaunchRequest) (launch.DryRun, error) {
	if elsewhere(c, req.Host) {
		return forward[launch.DryRun](ctx, o, c, req.Host, dryRunVerb, req)
	}
	l, request, err := o.launcherFor(ctx, c, req)
	if err != nil {
		return launch.DryRun{}, err
	}
	src, err := l.peek(ctx, request)
	if err != nil {
		return launch.DryRun{}, err
	}
	p, err := l.prepare(ctx, src)
	refused := fault.Is(err, fault.NeedsApproval)
	if err != nil && !refused {
		return launch.DryRun{}, err
	}
	p.tell(ctx)
	if refused {
		notes.Tell(ctx, err.Error())
	}
	if src.Running {
		notes.Tell(ctx, src.Name+" is running, so a launch would start nothing")
	}
	return l.planner.Describe(p.plan, p.route, !refused), nil
}

// ExecFailed takes the error from executing an agent in place, and returns it.
func (o *Ops) ExecFailed(ctx context.Context, exec InPlace, err error) error {
	// Where there is no exec, the agent has run as a child, and this is only its exit code.
	if exec.Name != "" && !errors.As(err, new(receiver.Exit)) {
		o.markFailedAtStart(ctx, exec.Name, exec.Mark)
	}
	return err
}
