package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/handoff/receiver"
	"github.com/spawn/spawn/internal/ops"
)

func (s *session) doctorCommand() *cli.Command {
	return command(&cli.Command{
		Name:      "doctor",
		Usage:     "check tmux, the state folder, cells and plugins",
		UsageText: "spawn doctor [PROVIDER]",
		Description: "With a PROVIDER it also checks that membrane, and starts its real CLI in a scratch folder to see\n" +
			"whether it takes the planned flags and which state the rules read. It sends the CLI nothing.",
		Flags:  withCommon(),
		Action: s.action(s.doctor),
	})
}

func (s *session) doctor(c *cli.Context) error {
	operands, err := s.line.take(c, 0, 1)
	if err != nil {
		return err
	}
	findings, err := s.ops.Doctor(c.Context, s.caller, ops.DoctorRequest{Host: c.String("host"), Provider: cmp.Or(operands...)})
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
