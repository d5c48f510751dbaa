package main

import (
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/fault"
)

func (s *session) attachCommand() *cli.Command {
	return command(&cli.Command{
		Name:        "attach",
		Usage:       "show an agent on this terminal",
		UsageText:   "spawn attach NAME",
		Description: "Inside tmux it switches the client. To leave the agent running, detach: Ctrl-b, then d.",
		Flags:       []cli.Flag{option("host", "run on `HOST`, through ssh")},
		Action: s.action(func(c *cli.Context) error {
			operands, err := s.line.take(c, 1, 1)
			if err != nil {
				return err
			}
			if l, err := s.launcher.Look(operands[0]); err != nil {
				return err
			} else if l.State.Over() {
				return l.NotRunning()
			}
			if !s.inTerminal && os.Getenv("TMUX") == "" || s.launcher.Caller.Unwatched() {
				return fault.New(fault.Usage, "attach needs a terminal that somebody is at; `spawn read %s` prints the screen", operands[0])
			}
			return s.attach(operands[0], false)
		}),
	})
}

// attach returns when the user is back, with the agent's last output if it has failed.
func (s *session) attach(name string, justLaunched bool) error {
	const atStart = 3 * time.Second
	l, err := s.launcher.Attach(name)
	switch {
	case l == nil || !l.State.Over():
		return err
	case !l.Failed():
		return nil
	case justLaunched && time.Since(l.Started) < atStart:
		s.launcher.Miscarried(l.Record)
	}
	return s.launcher.Died(l.Status)
}
