package main

import (
	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/ops"
)

func (s *session) readCommand() *cli.Command {
	return command(&cli.Command{
		Name:      "read",
		Usage:     "print an agent's screen and scrollback, also after it has ended",
		UsageText: "spawn read NAME [--reply|--screen]",
		Flags:     withCommon(toggle("reply", "print its last reply instead, from its transcript"), toggle("screen", "leave out the scrollback")),
		Action:    s.action(s.read),
	})
}

func (s *session) read(c *cli.Context) error {
	operands, err := s.line.take(c, 1, 1)
	if err != nil {
		return err
	}
	req := ops.ReadRequest{Host: c.String("host"), Name: operands[0], Part: ops.Scrollback}
	if c.Bool("reply") {
		req.Part = ops.Reply
	} else if c.Bool("screen") {
		req.Part = ops.Screen
	}
	read, err := s.ops.Read(c.Context, s.caller, req)
	if err != nil {
		return err
	}
	return result(s, read, read.Text)
}
