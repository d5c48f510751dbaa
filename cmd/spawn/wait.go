package main

import (
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/ops"
)

func (s *session) waitCommand() *cli.Command {
	return command(&cli.Command{
		Name:        "wait",
		Usage:       "wait until an agent is idle, or in another state",
		UsageText:   "spawn wait NAME [--for STATE] [--timeout D]",
		Description: "Exits 3 if the agent blocks first, 4 if it ends first, and 124 on timeout.",
		Flags:       withCommon(option("for", "wait for `STATE`: "+strings.Join(ops.StateNames(), ", ")), timeoutFlag("give up after `D`, such as 30s or 5m")),
		Action:      s.action(s.wait),
	})
}

func (s *session) wait(c *cli.Context) error {
	operands, err := s.line.take(c, 1, 1)
	if err != nil {
		return err
	}
	ctx, cancel, err := withTimeout(c)
	if err != nil {
		return err
	}
	defer cancel()
	status, err := s.ops.Wait(ctx, s.caller, ops.WaitRequest{Host: c.String("host"), Name: operands[0], For: c.String("for")})
	if err != nil {
		return err
	}
	return result(s, status, status.Sentence())
}
