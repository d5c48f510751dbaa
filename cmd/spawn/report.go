package main

import (
	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/ops"
)

func (s *session) reportCommand() *cli.Command {
	return command(&cli.Command{
		Name:        "report",
		Usage:       "declare the state of the agent that this runs under",
		UsageText:   "spawn report starting|idle|working|blocked|unknown [--detail TEXT]",
		Description: "It is for a program that spawn started, or its plugin. The state holds until the next report,\nand unknown hands it back to the provider's rules.",
		Flags:       []cli.Flag{option("detail", "the question, in `TEXT`, of one that is blocked"), toggle("json", "print the agent as JSON")},
		Action:      s.action(s.report),
	})
}

// report prints nothing, since that would land on the program's own screen.
func (s *session) report(c *cli.Context) error {
	operands, err := s.line.take(c, 1, 1)
	if err != nil {
		return err
	}
	status, err := s.ops.Report(c.Context, s.caller, ops.ReportRequest{State: operands[0], Detail: c.String("detail")})
	if err != nil {
		return err
	}
	return result(s, status)
}
