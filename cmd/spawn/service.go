package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/handoff/receiver"
	"github.com/spawn/spawn/internal/ops"
)

func (s *session) serviceCommand() *cli.Command {
	named := func(run func(c *cli.Context, req ops.ServiceRequest) error) cli.ActionFunc {
		return s.action(func(c *cli.Context) error {
			operands, err := s.line.take(c, 1, 1)
			if err != nil {
				return err
			}
			return run(c, ops.ServiceRequest{Host: c.String("host"), Name: operands[0]})
		})
	}
	return command(&cli.Command{
		Name:      "service",
		Usage:     "run an agent under systemd, or any supervisor",
		UsageText: "spawn service install|uninstall|run NAME",
		Action:    func(c *cli.Context) error { return fault.New(fault.Usage, "usage: %s", c.Command.UsageText) },
		Subcommands: []*cli.Command{
			command(&cli.Command{
				Name:        "install",
				Usage:       "write, enable and start the user unit spawn@NAME.service",
				UsageText:   "spawn service install NAME [--dry-run]",
				Description: "NAME is a cell, or an agent launched before. Keys go in ~/.config/spawn/env/NAME.env, never in the unit.",
				Flags:       withCommon(toggle("dry-run", "print the unit files, and change nothing")),
				Action:      named(s.install),
			}),
			command(&cli.Command{
				Name:      "uninstall",
				Usage:     "stop the agent, and undo install",
				UsageText: "spawn service uninstall NAME",
				Flags:     withCommon(),
				Action:    named(s.uninstall),
			}),
			command(&cli.Command{
				Name:        "run",
				Usage:       "launch or adopt an agent, and stay until it ends",
				UsageText:   "spawn service run NAME",
				Description: "It exits with the agent's status. SIGTERM stops the agent.",
				Action:      named(s.supervise),
			}),
		},
	})
}

func (s *session) supervise(c *cli.Context, req ops.ServiceRequest) error {
	ctx, restore := signal.NotifyContext(c.Context, syscall.SIGTERM, os.Interrupt)
	defer restore()
	context.AfterFunc(ctx, restore) // a second signal ends a stop that has to wait
	supervised, err := s.ops.Supervise(ctx, s.caller, req.Name)
	switch {
	case supervised.Exec != nil:
		return s.become(ctx, *supervised.Exec)
	case supervised.ExitCode != 0:
		return receiver.Exit(supervised.ExitCode)
	}
	return err
}

func (s *session) install(c *cli.Context, req ops.ServiceRequest) error {
	if c.Bool("dry-run") {
		units, err := s.ops.Units(c.Context, s.caller, req)
		if err != nil {
			return err
		}
		var lines []string
		for _, unit := range units {
			lines = append(lines, "# "+unit.Path, unit.Content)
		}
		return result(s, units, lines...)
	}
	installed, err := s.ops.Install(c.Context, s.caller, req)
	if err != nil {
		return err
	}
	return result(s, installed.Agent, installed.Unit+" is installed, and "+installed.Agent.Sentence())
}

func (s *session) uninstall(c *cli.Context, req ops.ServiceRequest) error {
	uninstalled, err := s.ops.Uninstall(c.Context, s.caller, req)
	if err != nil {
		return err
	}
	return result(s, uninstalled, uninstalled.Unit+" is uninstalled")
}
