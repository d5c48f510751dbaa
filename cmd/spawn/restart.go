package main

import (
	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/fault"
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
	o, err := s.order(c)
	if err != nil {
		return err
	}
	defer outliveTerminal()()
	return s.each(s.line.operands, func(name string) (agent.Status, error) {
		o := o
		o.Name = name
		return s.manager().Restart(c.Context, o)
	}, isNow)
}
