package membrane

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/spawn/spawn/membrane/handoff"
	"github.com/spawn/spawn/membrane/handoff/receiver"
	"github.com/spawn/spawn/tmuxlaunch"
)

// Launch is a plan on its way. The host builds it; a membrane never does.
type Launch struct {
	Plan  Plan
	Route Route

	Self      string   // this executable, which the pane or tab runs to receive the plan
	SocketDir string   // an owner-only folder for the handoff
	Notify    []string // a command to run when the agent has ended

	Server    tmuxlaunch.Server
	Session   tmuxlaunch.Session // Launch fills in Dir, Command and Notify
	PaneUnder []string           // a command to run the pane's under, which must exec it

	// Placed is called once the agent's process exists, before the agent runs in it.
	// An error calls the launch off.
	Placed func(Placement) error
	// Note tells the user something.
	Note func(string)
}

// Placement is where an agent is about to run.
type Placement struct {
	Way  Way
	PID  int
	Tmux tmuxlaunch.Started // for InTmux
}

// Launch carries a route out, always in the host's process, and returns once the agent's
// binary is executing. In place it returns only on failure, or on Windows with a [receiver.Exit].
func (Base) Launch(l Launch) error {
	command := receiver.Command{Path: l.Plan.Binary, Args: l.Plan.Args, Env: l.Plan.Env, Dir: l.Plan.Dir, After: l.Notify}
	switch l.Route.Way {
	case InTmux:
		return l.inTmux(command)
	case InWindowsTerminal:
		err := l.inWindowsTerminal(command)
		if !errors.Is(err, errNoTab) {
			return err
		}
		l.Note(fmt.Sprintf("%v; running in this console", err))
	case InPlace:
	default:
		return fmt.Errorf("there is no route %q", l.Route.Way)
	}
	if err := l.Placed(Placement{Way: InPlace, PID: os.Getpid()}); err != nil {
		return err
	}
	return command.Exec(nil)
}

func (l Launch) inTmux(command receiver.Command) error {
	offer, err := handoff.Listen(l.SocketDir)
	if err != nil {
		return err
	}
	defer func() { _ = offer.Close() }()
	session := l.Session
	session.Dir, session.Notify = l.Plan.Dir, shellescape.QuoteCommand(l.Notify)
	session.Command = slices.Concat(l.PaneUnder, []string{l.Self, receiver.Verb, offer.Address})
	started, err := l.Server.Start(session)
	if err != nil {
		return err
	}
	for _, note := range started.Notes {
		l.Note(note)
	}
	err = offer.Deliver(command, func(pid int) error {
		return l.Placed(Placement{Way: InTmux, PID: pid, Tmux: started})
	})
	if errors.Is(err, handoff.ErrNobodyCame) {
		said, _ := started.Pane.History()
		_ = started.Pane.Close()
		return fmt.Errorf("the tmux pane did not start spawn: %w\n%s", err, strings.TrimSpace(said))
	}
	return err
}

var errNoTab = errors.New("could not relaunch in Windows Terminal")

// inWindowsTerminal cannot loop: the tab runs the verb that executes a plan, not a launch.
func (l Launch) inWindowsTerminal(command receiver.Command) error {
	if strings.Count(l.Self, "%") > 1 {
		return fmt.Errorf("%w: it would expand the %% in %s", errNoTab, l.Self)
	}
	offer, err := handoff.Listen(l.SocketDir)
	if err != nil {
		return fmt.Errorf("%w: %w", errNoTab, err)
	}
	defer func() { _ = offer.Close() }()
	wt := exec.Command("wt.exe", "-w", "new", "new-tab", strings.ReplaceAll(l.Self, ";", `\;`), receiver.Verb, offer.Address)
	wt.Env = tmuxlaunch.BasicEnv()
	if err := wt.Run(); err != nil {
		return fmt.Errorf("%w: %w", errNoTab, err)
	}
	err = offer.Deliver(command, func(pid int) error { return l.Placed(Placement{Way: InWindowsTerminal, PID: pid}) })
	if errors.Is(err, handoff.ErrNobodyCame) {
		return fmt.Errorf("%w: %w", errNoTab, err)
	}
	return err
}
