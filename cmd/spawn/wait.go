package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/membrane"
)

func (s *session) waitCommand() *cli.Command {
	return command(&cli.Command{
		Name:        "wait",
		Usage:       "wait until an agent is idle, or in another state",
		UsageText:   "spawn wait NAME [--for STATE] [--timeout D]",
		Description: "Exits 3 if the agent blocks first, 4 if it ends first, and 124 on timeout.",
		Flags:       withCommon(option("for", "wait for `STATE`: "+stateNames()), timeoutFlag("give up after `D`, such as 30s or 5m")),
		Action:      s.action(s.wait),
	})
}

func stateNames() string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(membrane.States), "[]"), " ", ", ")
}

func (s *session) wait(c *cli.Context) error {
	operands, err := s.line.take(c, 1, 1)
	if err != nil {
		return err
	}
	want := cmp.Or(membrane.State(strings.ToLower(c.String("for"))), membrane.Idle)
	if !slices.Contains(membrane.States, want) {
		return fault.New(fault.Usage, "--for: %q is not a state; there are %s", want, stateNames())
	}
	ctx, cancel, err := withTimeout(c)
	if err != nil {
		return err
	}
	defer cancel()
	status, err := s.launcher.Wait(ctx, operands[0], want, s.note)
	if err != nil {
		return err
	}
	return s.report(status, isNow(status))
}
