package main

import (
	"github.com/urfave/cli/v2"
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
	read := s.launcher.Output
	if c.Bool("reply") {
		read = s.launcher.Reply
	} else if c.Bool("screen") {
		read = s.launcher.Screen
	}
	text, err := read(operands[0])
	if err != nil {
		return err
	}
	return result(s, struct {
		Name string `json:"name"`
		Text string `json:"text"`
	}{operands[0], text}, text)
}
