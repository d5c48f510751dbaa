package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"

	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/ops"
)

func (s *session) attachCommand() *cli.Command {
	return command(&cli.Command{
		Name:        "attach",
		Usage:       "show an agent on this terminal",
		UsageText:   "spawn attach NAME",
		Description: "Inside tmux it switches the client. To leave the agent running, detach: Ctrl-b, then d.",
		Flags:       []cli.Flag{option("host", "run on `HOST`, through ssh")},
		Action: s.action(func(c *cli.Context) error {
			operands, err := s.line.take(c, 1, 1)
			if err != nil {
				return err
			}
			return s.runAttach(c.Context, ops.AttachRequest{Host: c.String("host"), Name: operands[0]})
		}),
	})
}

// runAttach returns when the user is back, with the agent's last output if it has failed.
func (s *session) runAttach(ctx context.Context, req ops.AttachRequest) error {
	attachment, err := s.ops.Attach(ctx, s.caller, req)
	switch {
	case attachment.Remote != nil:
		return s.showRemote(ctx, attachment.Remote)
	case attachment.Client == nil:
		return err
	}
	s.release()
	client := exec.Command(attachment.Client.Path, attachment.Client.Args...)
	client.Env, client.Stdin, client.Stdout, client.Stderr = attachment.Client.Env, os.Stdin, os.Stdout, os.Stderr
	_, restore := signal.NotifyContext(ctx, os.Interrupt) // Ctrl-C is the client's
	err = client.Run()
	restore()
	if !attachment.Client.Switches {
		if ended, failure := s.ops.Detached(ctx, s.caller, req); ended {
			return failure
		}
	}
	if err != nil {
		return fmt.Errorf("cannot attach to %s: tmux: %w", req.Name, err)
	}
	return nil
}
