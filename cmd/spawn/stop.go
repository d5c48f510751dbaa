package main

import (
	"context"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/ops"
)

func (s *session) stopCommand() *cli.Command {
	return command(&cli.Command{
		Name:        "stop",
		Usage:       "end agents and their children, and keep their conversations",
		UsageText:   "spawn stop NAME...|--all",
		Description: "It asks politely, and kills what is left after 5 s.",
		Flags:       withCommon(toggle("all", "stop every agent")),
		Action:      s.action(s.stop),
	})
}

func (s *session) stop(c *cli.Context) error {
	least, most := 1, -1
	if c.Bool("all") {
		least, most = 0, 0
	}
	names, err := s.line.take(c, least, most)
	if err != nil {
		return err
	}
	defer outliveTerminal()()
	done, err := s.ops.Stop(c.Context, s.caller, ops.StopRequest{Host: c.String("host"), Names: names, All: c.Bool("all")})
	return s.printEach(done, err, agent.Status.Sentence)
}

// outliveTerminal lets a command finish that ends the very agent that ran it.
func outliveTerminal() context.CancelFunc {
	_, restore := signal.NotifyContext(context.Background(), syscall.SIGHUP)
	return restore
}
