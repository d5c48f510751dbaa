package main

import (
	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/table"
)

func (s *session) usageCommand() *cli.Command {
	return command(&cli.Command{
		Name:        "usage",
		Usage:       "show the tokens that agents have used",
		UsageText:   "spawn usage [NAME...] [--since D] [--all-hosts]",
		Description: "Sums the last 30 days, also of agents that have been removed. A cost is shown only where the agent's CLI gives one.",
		Flags:       periodFlags(),
		Action:      s.action(s.usage),
	})
}

func (s *session) usage(c *cli.Context) error {
	f, since, err := s.period(c)
	if err != nil {
		return err
	}
	accounts, err := f.Usage(c.Context, since)
	if err != nil {
		return err
	}
	return result(s, accounts, table.Usage(accounts)...)
}
