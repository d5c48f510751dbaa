package main

import (
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/ops"
)

func (s *session) waitCommand() *cli.Command {
	return command(&cli.Command{
		Name:      "wait",
		Usage:     "wait until agents have done all that they were given",
		UsageText: "spawn wait NAME... [--any] [--turn ID|--for STATE] [--timeout D]",
		Description: "It returns when each is idle with nothing queued. It exits 1 if the last turn did not end done,\n" +
			"3 if the agent blocks first, 4 if it ends first, and 124 on timeout.",
		Flags: withCommon(
			toggle("any", "return when one of them does"),
			option("turn", "wait only for the turn numbered `ID`"),
			option("for", "wait only for `STATE`: "+strings.Join(ops.StateNames(), ", ")),
			throughDialogsFlag(),
			timeoutFlag("give up after `D`, such as 30s or 5m"),
		),
		Action: s.action(s.wait),
	})
}

func (s *session) wait(c *cli.Context) error {
	names, err := s.line.take(c, 1, -1)
	if err != nil {
		return err
	}
	req := ops.WaitRequest{Host: c.String("host"), Names: names, Any: c.Bool("any"), For: c.String("for"), ThroughDialogs: c.Bool("through-dialogs")}
	if req.Turn, err = count(c, "turn"); err != nil {
		return err
	}
	ctx, cancel, err := withTimeout(c)
	if err != nil {
		return err
	}
	defer cancel()
	done, err := s.ops.Wait(ctx, s.caller, req)
	switch {
	case len(names) > 1:
		return s.printEach(done, err, agent.Status.Sentence)
	case err != nil:
		return err
	case req.Turn != 0:
		return result(s, done[0], done[0].Name+"'s "+done[0].Turn.Summary())
	}
	return result(s, done[0], done[0].Sentence())
}
