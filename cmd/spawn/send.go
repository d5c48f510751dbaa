package main

import (
	"io"

	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/ops"
)

func (s *session) sendCommand() *cli.Command {
	return command(&cli.Command{
		Name:      "send",
		Usage:     "give an agent a prompt",
		UsageText: "spawn send NAME TEXT|- [--wait] [--command] [--force] [--timeout D]",
		Description: "TEXT is one argument, or - for stdin, of up to 1 MB. It waits for an agent that is starting or,\n" +
			"unless that agent queues prompts, working. It types nothing at a dialog (exit 3), or over a draft.",
		Flags: withCommon(
			toggle("wait", "wait for the turn to end, and print the reply"),
			toggle("command", "TEXT is a slash command"),
			toggle("force", "type even though the state is unknown"),
			timeoutFlag("give up after `D`, such as 30s or 5m"),
		),
		Action: s.action(s.send),
	})
}

func (s *session) send(c *cli.Context) error {
	if len(s.line.operands) > 2 {
		return fault.New(fault.Usage, "the text is one argument: put it in quotes")
	}
	operands, err := s.line.take(c, 2, 2)
	if err != nil {
		return err
	}
	req := ops.SendRequest{Host: c.String("host"), Name: operands[0], Text: operands[1], Command: c.Bool("command"), Force: c.Bool("force"), Wait: c.Bool("wait")}
	if req.Text == "-" && len(s.line.rest) == 0 {
		text, err := io.ReadAll(io.LimitReader(s.stdin, ops.MaxText+1))
		if err != nil {
			return err
		}
		req.Text = string(text)
	}
	ctx, cancel, err := withTimeout(c)
	if err != nil {
		return err
	}
	defer cancel()
	receipt, err := s.ops.Send(ctx, s.caller, req)
	switch {
	case err != nil:
		return err
	case !req.Wait:
		return result(s, receipt, string(receipt.Result))
	case receipt.Reply == "":
		s.note("the turn is over, and there is no reply in a transcript; `spawn read " + receipt.Name + "` prints the screen")
		return result(s, receipt)
	}
	return result(s, receipt, receipt.Reply)
}
