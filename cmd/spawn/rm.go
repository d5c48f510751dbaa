package main

import (
	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/ops"
)

func (s *session) rmCommand() *cli.Command {
	return command(&cli.Command{
		Name:        "rm",
		Usage:       "forget agents that are not running",
		UsageText:   "spawn rm [--stop] [--discard] NAME...",
		Description: "Transcripts stay with their provider. A worktree goes only if that loses no work.",
		Flags: withCommon(
			toggle("stop", "stop an agent that is running first"),
			toggle("discard", "remove a worktree that holds work, after saving that under a git ref"),
		),
		Action: s.action(func(c *cli.Context) error {
			names, err := s.line.take(c, 1, -1)
			if err != nil {
				return err
			}
			req := ops.RemoveRequest{Host: c.String("host"), Names: names, Stop: c.Bool("stop"), Discard: c.Bool("discard")}
			done, err := s.ops.Remove(c.Context, s.caller, req)
			return s.printEach(done, err, func(status agent.Status) string { return "forgot " + status.Name })
		}),
	})
}
