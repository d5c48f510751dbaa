package main

import (
	"cmp"

	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/ops"
)

func (s *session) initCommand() *cli.Command {
	return command(&cli.Command{
		Name:        "init",
		Usage:       "write a new cell",
		UsageText:   "spawn init [NAME] [flags] [-- AGENT ARGS]",
		Description: "It writes ./cell.yaml, or with a NAME ~/.config/spawn/cells/NAME.yaml, and never overwrites.",
		Flags:       withCommon(settingFlags()...),
		Action:      s.action(s.init),
	})
}

func (s *session) init(c *cli.Context) error {
	if len(s.line.operands) > 1 {
		return fault.New(fault.Usage, "usage: %s", c.Command.UsageText)
	}
	name := cmp.Or(s.line.operands...)
	cell, err := s.ops.Init(c.Context, s.caller, ops.InitRequest{Host: c.String("host"), Name: name, Flags: s.flags(c)})
	if err != nil {
		return err
	}
	launch := cmp.Or(name, ".")
	if c.App.Command(name) != nil || name == "help" {
		launch = "--name " + name
	}
	return result(s, cell, "wrote "+cell.Path+"; `spawn "+launch+"` launches it")
}
