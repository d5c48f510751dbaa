package handoff

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/spawn/spawn/internal/environ"
	"github.com/spawn/spawn/internal/handoff/receiver"
	"github.com/spawn/spawn/internal/notes"
	"github.com/spawn/spawn/tmuxlaunch"
)

// Launch is a command on its way to a pane or a tab.
type Launch struct {
	Command receiver.Command

	CallerEnv environ.List
	Self      string // spawn's executable, which the pane or tab runs to receive the command
	SocketDir string // an owner-only folder for the channel

	Server    tmuxlaunch.Server
	Session   tmuxlaunch.Session // InTmux fills in Dir and Command
	PaneUnder []string           // a command to run the pane's under, which must exec it

	// Placed is called once the agent's process exists, before the agent runs in it.
	// An error calls the launch off.
	Placed func(Placement) error
}

// Placement is where an agent is about to run.
type Placement struct {
	PID       int
	Pane      *tmuxlaunch.Pane // nil outside tmux
	ServerPID int
}

// InTmux returns once the command is executing in a new pane.
func (l Launch) InTmux(ctx context.Context) error {
	offer, err := listenIn(l.SocketDir)
	if err != nil {
		return err
	}
	defer func() { _ = offer.Close() }()
	tmux, session := tmuxlaunch.Client{Env: l.CallerEnv}, l.Session
	session.Dir = l.Command.Dir
	session.Command = slices.Concat(l.PaneUnder, []string{l.Self, receiver.Verb, offer.address})
	started, err := tmux.Start(ctx, l.Server, session)
	if err != nil {
		return err
	}
	notes.Tell(ctx, started.Notes...)
	err = offer.deliver(ctx, l.Command, func(pid int) error {
		return l.Placed(Placement{PID: pid, Pane: &started.Pane, ServerPID: started.ServerPID})
	})
	if errors.Is(err, errNobodyCame) {
		said, _ := tmux.History(ctx, started.Pane)
		_ = tmux.Close(ctx, started.Pane) // with no command to run, it ends by itself too
		return fmt.Errorf("the tmux pane did not start spawn: %w\n%s", err, strings.TrimSpace(said))
	}
	return err
}

// ErrNoTab means that the command has not run in Windows Terminal, and never will.
var ErrNoTab = errors.New("could not relaunch in Windows Terminal")

// InWindowsTerminal returns once the command is executing in a new window.
// It cannot loop: the tab runs the verb that executes a command, not a launch.
func (l Launch) InWindowsTerminal(ctx context.Context) error {
	if strings.Count(l.Self, "%") > 1 {
		return fmt.Errorf("%w: it would expand the %% in %s", ErrNoTab, l.Self)
	}
	program := l.CallerEnv.Find("wt.exe")
	if program == "" {
		return fmt.Errorf("%w: wt.exe is not on PATH", ErrNoTab)
	}
	offer, err := listenIn(l.SocketDir)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNoTab, err)
	}
	defer func() { _ = offer.Close() }()
	wt := exec.CommandContext(ctx, program, "-w", "new", "new-tab", strings.ReplaceAll(l.Self, ";", `\;`), receiver.Verb, offer.address)
	wt.Env = l.CallerEnv.Basic()
	if err := wt.Run(); err != nil {
		return fmt.Errorf("%w: %w", ErrNoTab, err)
	}
	err = offer.deliver(ctx, l.Command, func(pid int) error { return l.Placed(Placement{PID: pid}) })
	if errors.Is(err, errNobodyCame) {
		return fmt.Errorf("%w: %w", ErrNoTab, err)
	}
	return err
}
