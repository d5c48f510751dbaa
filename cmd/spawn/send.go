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
		UsageText: "spawn send NAME TEXT|- [--wait] [--queue|--steer|--interrupt] [--timeout D]",
		Description: "TEXT is one argument, or - for stdin, of up to 1 MB. If the agent is working, the prompt is queued, and\n" +
			"goes when its turn comes. With --wait or --timeout, send stays until then, and withdraws the prompt if it\n" +
			"gives up. It types nothing at a dialog (exit 3), or over a draft.",
		Flags: withCommon(
			toggle("wait", "wait for the turn to end, and print the reply"),
			toggle("queue", "go to the back of the queue, even at a dialog or when the queue is held"),
			toggle("steer", "join the turn that is running, where the provider can take that safely"),
			toggle("interrupt", "end the turn that is running, and go before the queue"),
			throughDialogsFlag(),
			toggle("command", "TEXT is a slash command"),
			toggle("force", "type even though the state is unknown"),
			timeoutFlag("give up after `D`, such as 30s or 5m"),
		),
		Action: s.action(s.send),
	})
}

func throughDialogsFlag() cli.Flag {
	return toggle("through-dialogs", "go on waiting while the agent is at a dialog")
}

func (s *session) send(c *cli.Context) error {
	if len(s.line.operands) > 2 {
		return fault.New(fault.Usage, "the text is one argument: put it in quotes")
	}
	operands, err := s.line.take(c, 2, 2)
	if err != nil {
		return err
	}
	timing, err := atMostOne(c, "queue", "steer", "interrupt")
	if err != nil {
		return err
	}
	req := ops.SendRequest{
		Host: c.String("host"), Name: operands[0], Text: operands[1], Command: c.Bool("command"), Force: c.Bool("force"),
		Timing:         map[string]ops.Timing{"queue": ops.Enqueue, "steer": ops.Steer, "interrupt": ops.Interrupt}[timing],
		UntilDelivered: c.IsSet("timeout"), Wait: c.Bool("wait"), ThroughDialogs: c.Bool("through-dialogs"),
	}
	if req.Text == "-" && len(s.line.rest) == 0 {
		if req.Text, err = s.readText(); err != nil {
			return err
		}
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
	case !req.Wait, req.Command && receipt.Reply == "":
		return result(s, receipt, string(receipt.Result))
	}
	return s.printReply(receipt, "; `spawn read "+receipt.Name+"` prints the screen")
}

// readText reads a prompt from stdin. It takes a byte too many, for the verb to refuse.
func (s *session) readText() (string, error) {
	text, err := io.ReadAll(io.LimitReader(s.stdin, ops.MaxText+1))
	return string(text), err
}

func (s *session) printReply(receipt ops.Receipt, otherwise string) error {
	if receipt.Reply == "" {
		s.note("the turn is over, and there is no reply in a transcript" + otherwise)
		return result(s, receipt)
	}
	return result(s, receipt, receipt.Reply)
}
