package main

import (
	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/ops"
)

func (s *session) readCommand() *cli.Command {
	return command(&cli.Command{
		Name:      "read",
		Usage:     "print an agent's screen and scrollback, also after it has ended",
		UsageText: "spawn read NAME [--screen|--reply|--turn ID|--turns N]",
		Flags: withCommon(
			toggle("screen", "leave out the scrollback"),
			toggle("reply", "print the reply of its latest turn instead, from its transcript"),
			option("turn", "print the reply of the turn numbered `ID`"),
			option("turns", "print its last `N` prompts and replies"),
		),
		Action: s.action(s.read),
	})
}

func (s *session) read(c *cli.Context) error {
	operands, err := s.line.take(c, 1, 1)
	if err != nil {
		return err
	}
	req := ops.ReadRequest{Host: c.String("host"), Name: operands[0], Part: ops.Scrollback}
	if _, err := atMostOne(c, "screen", "turn", "turns"); err != nil {
		return err
	}
	switch {
	case c.IsSet("turns"):
		req.Part = ops.Turns
		req.Last, err = count(c, "turns")
	case c.Bool("reply"), c.IsSet("turn"):
		req.Part = ops.Reply
		req.Turn, err = count(c, "turn")
	case c.Bool("screen"):
		req.Part = ops.Screen
	}
	if err != nil {
		return err
	}
	read, err := s.ops.Read(c.Context, s.caller, req)
	if err != nil {
		return err
	}
	return result(s, read, read.Text)
}
