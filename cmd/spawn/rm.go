package main

import (
	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/agent"
)

func (s *session) rmCommand() *cli.Command {
	return command(&cli.Command{
		Name:        "rm",
		Usage:       "forget agents that are not running",
		UsageText:   "spawn rm NAME...",
		Description: "Transcripts stay with their provider. A worktree goes only if that loses no work.",
		Flags:       withCommon(),
		Action: s.action(func(c *cli.Context) error {
			names, err := s.line.take(c, 1, -1)
			if err != nil {
				return err
			}
			return s.each(names, s.manager().Remove, func(status agent.Status) string { return "forgot " + status.Name })
		}),
	})
}
