package launch

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/internal/systemd"
	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/membrane/handoff/receiver"
	"github.com/spawn/spawn/tmuxlaunch"
)

// execute hands the plan to the base's launch, and reports whether the run got as far as its record.
func (l *Launcher) execute(o Order, j *job, unlock func()) (placed bool, err error) {
	launch := membrane.Launch{
		Plan: j.plan, Route: j.route, Self: j.self, Server: j.server, Note: l.Note,
		Session: tmuxlaunch.Session{
			Name: j.name, Owner: digest(l.Store.Dir), Mark: j.record.Run.Mark,
			StatusFile: l.Store.StatusFile(j.name), NotifyOnTitle: j.provider.Spec.Store.InTitle,
		},
	}
	if j.route.Way != membrane.InPlace {
		if launch.SocketDir, err = l.Paths.Sockets(); err != nil {
			return false, err
		}
	}
	if o.Unit != "" {
		launch.Session.Under, launch.PaneUnder = systemd.Scopes(o.Unit)
	}
	var staging errgroup.Group
	if j.name != "" {
		if err := l.succeed(j); err != nil {
			return false, err
		}
		launch.Notify = l.notify(j)
		staging.Go(func() error { return l.Store.Stage(j.record, j.plan.Files) })
	}
	launch.Placed = func(p membrane.Placement) error {
		err := staging.Wait()
		if err == nil && j.name != "" {
			err = l.register(j, p)
		}
		j.route.Way = p.Way // a relaunch that fails ends in place
		if placed = err == nil; placed && p.Way == membrane.InPlace {
			l.Providers.Close()
			unlock() // on Windows this process stays for as long as the agent does
		}
		return err
	}
	err = membrane.Base{}.Launch(launch)
	if _ = staging.Wait(); !placed && j.name != "" {
		l.Store.Unstage(j.name)
	}
	if errors.Is(err, tmuxlaunch.ErrForeignSession) {
		err = fmt.Errorf("tmux has a session named %s already, and %w; pick another name, or rename it with `tmux rename-session`", j.name, err)
	}
	return placed, err
}

// succeed makes the job the name's next run.
func (l *Launcher) succeed(j *job) error {
	if j.last != nil {
		last := j.last.Record
		j.record.Run.Crashes = last.Crashes()
		// An agent that ignored the loss of its terminal is still there, and a name never runs twice.
		if last.Run.Process.Alive() && last.Run.Process.PID != os.Getpid() {
			if err := l.Sweep(last); err != nil {
				return err
			}
		}
	}
	if prior := j.previous(); prior != nil && prior.Stillborn {
		j.record.Prior = prior.Prior
	} else if prior != nil {
		j.record.Prior = new(*prior)
		j.record.Prior.Prior = nil
	}
	j.record.Run.Started = time.Now().UTC()
	return nil
}

// register saves the record before the agent runs, so that no agent is ever without one.
func (l *Launcher) register(j *job, p membrane.Placement) error {
	process, alive := proc.Get(p.PID)
	if !alive {
		return errors.New("the agent's process ended before it could start")
	}
	run, serverPID := &j.record.Run, p.Tmux.ServerPID
	run.Way, run.Process = p.Way, process.ID
	if p.Way == membrane.InTmux {
		run.Pane = &p.Tmux.Pane
	} else if p.Way == membrane.InPlace && os.Getenv("TMUX") != "" {
		if pane, view, err := l.Caller.Pane(); err == nil && onTerminal(view.TTY) {
			run.Pane, serverPID = &pane, view.ServerPID
		}
	}
	if server, alive := proc.Get(serverPID); alive {
		run.Server = server.ID
	} else {
		run.Pane = nil
	}
	return l.Store.Begin(j.name, *run)
}

// onTerminal reports whether keys sent to this device reach our stdin, and not, say, an editor that we run in.
func onTerminal(device string) bool {
	theirs, err := os.Stat(device)
	ours, _ := os.Stdin.Stat()
	return device == "" || err == nil && ours != nil && os.SameFile(ours, theirs)
}

// isExit reports that the agent ran in place as a child, and that err is only its exit code.
func isExit(err error) bool { return errors.As(err, new(receiver.Exit)) }
