package main

import (
	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/agent"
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
	names, err := s.manager().Lost()
	if err != nil {
		return err
	}
	if len(names) == 0 {
		s.note("no agent is lost, so there is nothing to restore")
	}
	return s.each(names, func(name string) (agent.Status, error) { return s.manager().Restore(c.Context, name) }, isNow)
}
