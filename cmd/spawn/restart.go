package main

import (
	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/ops"
)

func (s *session) restartCommand() *cli.Command {
	return command(&cli.Command{
		Name:        "restart",
		Usage:       "resume agents in new processes",
		UsageText:   "spawn restart NAME... [flags] [-- AGENT ARGS]",
		Description: "It rereads the cell, keeps the earlier flags, and takes new ones over them. If it refuses, the agent is untouched.",
		Flags:       withCommon(runFlags()...),
		Action:      s.action(s.restart),
	})
}

func (s *session) restart(c *cli.Context) error {
	if len(s.line.operands) == 0 {
		return fault.New(fault.Usage, "usage: %s", c.Command.UsageText)
	}
	options, err := s.runOptions(c)
	if err != nil {
		return err
	}
	defer outliveTerminal()()
	done, err := s.ops.Restart(c.Context, s.caller, ops.RestartRequest{Host: c.String("host"), Names: s.line.operands, RunOptions: options})
	return s.printEach(done, err, agent.Status.Sentence)
}
