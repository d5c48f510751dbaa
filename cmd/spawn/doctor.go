package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/doctor"
	"github.com/spawn/spawn/membrane/handoff/receiver"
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
	findings := doctor.Machine(s.launcher)
	for _, name := range operands {
		p, err := s.launcher.Providers.Get(name)
		if err != nil {
			return err
		}
		findings = append(findings, doctor.Provider(s.launcher, p)...)
	}
	var lines []string
	for _, f := range findings {
		lines = append(lines, fmt.Sprintf("%-5s %s: %s", f.Verdict, f.Check, strings.ReplaceAll(f.Detail, "\n", "\n      ")))
	}
	err = result(s, findings, lines...)
	if err == nil && slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Verdict == doctor.Fail }) {
		return receiver.Exit(1)
	}
	return err
}
