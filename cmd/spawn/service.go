package main

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/systemd"
)

func (s *session) serviceCommand() *cli.Command {
	named := func(run func(c *cli.Context, name string) error) cli.ActionFunc {
		return s.action(func(c *cli.Context) error {
			operands, err := s.line.take(c, 1, 1)
			if err != nil {
				return err
			}
			return run(c, operands[0])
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
				Action: named(func(c *cli.Context, name string) error {
					ctx, restore := signal.NotifyContext(c.Context, syscall.SIGTERM, os.Interrupt)
					defer restore()
					return s.manager().Run(ctx, name)
				}),
			}),
		},
	})
}

func (s *session) install(c *cli.Context, name string) error {
	if c.Bool("dry-run") {
		units, err := s.manager().Units(name)
		if err != nil {
			return err
		}
		var lines []string
		for _, unit := range units {
			lines = append(lines, "# "+unit.Path, unit.Content)
		}
		return result(s, units, lines...)
	}
	status, err := s.manager().Install(name)
	if fault.Is(err, fault.Dialog) {
		s.note(systemd.Unit(name) + " is installed and running")
	}
	if err != nil {
		return err
	}
	return s.report(status, systemd.Unit(name)+" is installed, and "+isNow(status))
}

func (s *session) uninstall(_ *cli.Context, name string) error {
	if err := s.manager().Uninstall(name); err != nil {
		return err
	}
	return result(s, struct {
		Unit string `json:"unit"`
	}{systemd.Unit(name)}, systemd.Unit(name)+" is uninstalled")
}
