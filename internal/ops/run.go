package ops

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/launch"
	"github.com/spawn/spawn/internal/notes"
	"github.com/spawn/spawn/internal/state"
	"github.com/spawn/spawn/internal/turn"
)

const (
	// runGrace is how long a run may go on after its deadline, to stop its agent.
	runGrace = 10 * time.Second
	// longestArgument is below what any system takes on a command line. A longer prompt is pasted.
	longestArgument = 16 << 10
)

// Run launches an agent for one prompt, and returns the reply. It then stops and forgets the agent, also when ctx
// ends. One at a dialog is left running, and one whose worktree holds work is only stopped.
func (o *Ops) Run(ctx context.Context, c caller.Caller, req LaunchRequest) (Receipt, error) {
	if elsewhere(c, req.Host) {
		return forward[Receipt](ctx, o, c, req.Host, runVerb, req)
	}
	if strings.TrimSpace(req.Prompt) == "" {
		return Receipt{}, fault.New(fault.Usage, "there is no prompt to run; give --prompt TEXT, or --prompt - for stdin")
	}
	l, request, err := o.launcherFor(ctx, c, req)
	if err != nil {
		return Receipt{}, err
	}
	l.command, l.noWait = append(commandLine{"run"}, l.command...), true
	request.Name, request.Detach = cmp.Or(req.Name, "run-"+strings.ToLower(rand.Text()[:6])), DetachAlways
	launched, pasted, err := l.launchOnce(ctx, request)
	if launched.Way == "" {
		return Receipt{}, turn.Undelivered(err)
	}
	var receipt Receipt
	switch {
	case err != nil:
		err = turn.Undelivered(err)
	case pasted:
		receipt, err = turn.Send(ctx, l.looker, request.Name, turn.Message{Text: req.Prompt, By: l.who.by, Sender: c.Process(), Wait: true})
	default:
		receipt, err = turn.AwaitFirst(ctx, l.looker, request.Name)
	}
	if fault.Is(err, fault.Dialog) {
		return receipt, err
	}
	o.dismiss(context.WithoutCancel(ctx), c, request.Name)
	return receipt, afterDismissal(err, request.Name)
}

// afterDismissal keeps an error from speaking of the agent as if it were still there.
func afterDismissal(err error, name string) error {
	if err == nil {
		return nil
	}
	failure := fault.Of(err)
	if failure.Reason == fault.Timeout {
		failure.Message = "timed out, so " + name + " was stopped"
	} else {
		failure.Message += "\n" + name + " has been stopped; `spawn log " + name + "` has what happened"
	}
	if failure.Turn != nil && failure.Turn.Outcome == fate.Running {
		failure.Turn.Outcome = fate.Interrupted
	}
	return failure
}

// launchOnce is launch for a name that is to be forgotten afterwards, and so must be new. It leaves out a prompt that has to be pasted.
func (l launcher) launchOnce(ctx context.Context, req launch.Request) (_ Launched, pasted bool, _ error) {
	prompt := req.Prompt
	req.Prompt = ""
	src, err := l.planner.Resolve(req)
	if err != nil {
		return Launched{}, false, err
	}
	unlock, err := l.ops.store.LockName(ctx, src.Name)
	if err != nil {
		return Launched{}, false, err
	}
	defer unlock()
	if l.ops.store.Has(src.Name) {
		return Launched{}, false, fault.New(fault.Usage, "there is an agent named %s, which a run would forget; leave out --name, or use `spawn send %[1]s TEXT --wait`", src.Name)
	}
	choice, err := l.planner.Choose(ctx, src)
	if err != nil {
		return Launched{}, false, err
	}
	spec := choice.Provider.Spec
	if !choice.Provider.HasRules() {
		return Launched{}, false, fault.New(fault.Usage, "%s has no state rules, so a run could not tell when it has finished", spec.Name)
	}
	pastesWhole := spec.Input.MaxBytes == 0 || len(prompt) <= spec.Input.MaxBytes
	pasted = len(prompt) > longestArgument && pastesWhole || len(spec.Args.Prompt) == 0
	if !pasted {
		src.Request.Prompt = prompt
	}
	launched, err := l.start(ctx, src, state.Seat{}, unlock)
	return launched, pasted, err
}

// dismiss leaves the run's own result standing, whatever it cannot clear away.
func (o *Ops) dismiss(ctx context.Context, c caller.Caller, name string) {
	if _, err := o.Remove(ctx, c, RemoveRequest{Names: []string{name}, Stop: true}); err != nil && !fault.Is(err, fault.NoSuchAgent) {
		notes.Tell(ctx, err.Error())
	}
}
