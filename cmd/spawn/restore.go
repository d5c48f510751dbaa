package main

import (
	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/ops"
)

func (s *session) restoreCommand() *cli.Command {
	return command(&cli.Command{
		Name:      "restore",
		Usage:     "relaunch the agents that went down with their tmux server or machine",
		UsageText: "spawn restore",
		Flags:     withCommon(),
		Action:    s.action(s.restore),
	})
}

func (s *session) restore(c *cli.Context) error {
	if _, err := s.line.take(c, 0, 0); err != nil {
		return err
	}
	done, err := s.ops.Restore(c.Context, s.caller, ops.RestoreRequest{Host: c.String("host")})
	return s.printEach(done, err, agent.Status.Sentence)
}
