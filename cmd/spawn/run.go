package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/handoff/receiver"
	"github.com/spawn/spawn/internal/ops"
)

func (s *session) runCommand() *cli.Command {
	return command(&cli.Command{
		Name:      "run",
		Usage:     "launch an agent for one prompt, print its reply, and forget it",
		UsageText: "spawn run [CELL] --prompt TEXT|- [flags] [--timeout D] [-- AGENT ARGS]",
		Description: "It needs no terminal. At a dialog it exits 3, and leaves the agent running under its name.\n" +
			"Ctrl-C and --timeout stop the agent. A worktree with work in it is kept.",
		Flags: withCommon(append(settingFlags(),
			option("prompt", "the prompt's `TEXT`, or - for stdin"),
			option("name", "the agent's `NAME` while it runs (default: run- and six letters)", "n"),
			option("cell", "take settings from `FILE`"),
			toggle("no-starter", "leave out the cell's starter prompt"),
			toggle("worktree", "give the agent its own git worktree and branch"),
			timeoutFlag("give up after `D`, such as 30s or 5m"),
		)...),
		Action: s.action(s.runOnce),
	})
}

func (s *session) runOnce(c *cli.Context) error {
	if len(s.line.operands) > 1 {
		return fault.New(fault.Usage, "give the prompt with --prompt, as one argument")
	}
	options, err := s.runOptions(c)
	if err != nil {
		return err
	}
	req := ops.LaunchRequest{
		Host: c.String("host"), Target: cmp.Or(s.line.operands...), CellFile: c.String("cell"), Name: c.String("name"),
		RunOptions: options, Worktree: c.Bool("worktree"),
	}
	ctx, cancel, err := withTimeout(c)
	if err != nil {
		return err
	}
	defer cancel()
	ctx, restore := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer restore()
	receipt, err := s.ops.Run(ctx, s.caller, req)
	switch {
	case err != nil && errors.Is(ctx.Err(), context.Canceled):
		const interrupted = 130
		return receiver.Exit(interrupted)
	case err != nil:
		return err
	}
	return s.printReply(receipt, "")
}
