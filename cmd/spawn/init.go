package main

import (
	"cmp"

	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/fault"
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
	settings, err := s.settings(c)
	if err != nil {
		return err
	}
	path, err := s.launcher.Init(name, settings)
	if err != nil {
		return err
	}
	launch := cmp.Or(name, ".")
	if c.App.Command(name) != nil || name == "help" {
		launch = "--name " + name
	}
	return result(s, struct {
		Path string `json:"path"`
	}{path}, "wrote "+path+"; `spawn "+launch+"` launches it")
}
