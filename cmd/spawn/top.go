package main

import (
	"os"

	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/top"
)

func (s *session) topCommand() *cli.Command {
	return command(&cli.Command{
		Name:        "top",
		Usage:       "watch and drive every agent on every host",
		UsageText:   "spawn top",
		Description: "Shows this host and those in config.yaml, blocked agents first. The keys are on its last line.",
		Flags:       []cli.Flag{option("host", "show only `HOST`")},
		Action:      s.localAction(s.top),
	})
}

func (s *session) top(c *cli.Context) error {
	if _, err := s.line.take(c, 0, 0); err != nil {
		return err
	}
	if !s.launcher.Terminal {
		return fault.New(fault.Usage, "top needs a terminal; for a script, use `spawn ls --watch --json`")
	}
	f, err := s.fleet(c, true)
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return top.Run(c.Context, f, s.layout(), self)
}
