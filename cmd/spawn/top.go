package main

import (
	"context"

	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/ops"
	"github.com/spawn/spawn/internal/top"
)

func (s *session) topCommand() *cli.Command {
	return command(&cli.Command{
		Name:        "top",
		Usage:       "watch and drive every agent on every host",
		UsageText:   "spawn top",
		Description: "Shows this host and those in config.yaml, blocked agents first. The keys are on its last line.",
		Flags:       []cli.Flag{option("host", "show only `HOST`")},
		Action:      s.action(s.top),
	})
}

func (s *session) top(c *cli.Context) error {
	if _, err := s.line.take(c, 0, 0); err != nil {
		return err
	}
	if !s.caller.Terminal.Interactive() {
		return fault.New(fault.Usage, "top needs a terminal; for a script, use `spawn ls --watch --json`")
	}
	f, err := s.fleet(c, true)
	if err != nil {
		return err
	}
	return top.Run(c.Context, top.Options{Fleet: f, Layout: s.layout(), Attach: func(ctx context.Context, host, name string) error {
		return s.runAttach(ctx, ops.AttachRequest{Host: host, Name: name})
	}})
}
