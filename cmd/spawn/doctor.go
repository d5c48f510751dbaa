package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/handoff/receiver"
	"github.com/spawn/spawn/internal/ops"
)

func (s *session) doctorCommand() *cli.Command {
	return command(&cli.Command{
		Name:      "doctor",
		Usage:     "check tmux, the state folder, cells and plugins",
		UsageText: "spawn doctor [PROVIDER | --agent NAME]",
		Description: "With a PROVIDER it also checks that membrane, and starts its real CLI in a scratch folder to see\n" +
			"whether it takes the planned flags and which state the rules read. It sends the CLI nothing.\n\n" +
			"With --agent it shows the evidence and the rule behind that agent's state, and saves its screen\n" +
			"in this folder as a test file for its membrane.",
		Flags:  withCommon(&cli.StringFlag{Name: "agent", Usage: "explain the state of the agent with this `NAME`"}),
		Action: s.action(s.doctor),
	})
}

func (s *session) doctor(c *cli.Context) error {
	findings, err := s.findings(c)
	if err != nil {
		return err
	}
	var lines []string
	failed := false
	for _, f := range findings {
		failed = failed || f.Failed()
		lines = append(lines, fmt.Sprintf("%-5s %s: %s", f.Verdict, f.Check, strings.ReplaceAll(f.Detail, "\n", "\n      ")))
	}
	err = result(s, findings, lines...)
	if err == nil && failed {
		return receiver.Exit(1)
	}
	return err
}

func (s *session) findings(c *cli.Context) ([]ops.Finding, error) {
	operands, err := s.line.take(c, 0, 1)
	switch {
	case err != nil:
		return nil, err
	case !c.IsSet("agent"):
		return s.ops.Doctor(c.Context, s.caller, ops.DoctorRequest{Host: c.String("host"), Provider: cmp.Or(operands...)})
	case len(operands) > 0:
		return nil, fault.New(fault.Usage, "doctor takes a PROVIDER or --agent, and not both")
	}
	return s.ops.Examine(c.Context, s.caller, ops.ExamineRequest{Host: c.String("host"), Name: c.String("agent")})
}
