package main

import (
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/ops"
)

func (s *session) answerCommand() *cli.Command {
	return command(&cli.Command{
		Name:        "answer",
		Usage:       "answer an agent's permission or trust dialog",
		UsageText:   "spawn answer NAME yes|no",
		Description: "yes needs a person at a terminal, and allows this once, never always. Anybody may say no.",
		Flags:       withCommon(option("question", "answer only if the agent's detail is still `TEXT`")),
		Action:      s.action(s.answer),
	})
}

func (s *session) answer(c *cli.Context) error {
	operands, err := s.line.take(c, 2, 2)
	if err != nil {
		return err
	}
	word := strings.ToLower(operands[1])
	if word != "yes" && word != "no" {
		return fault.New(fault.Usage, "the answer is yes or no, not %q", operands[1])
	}
	answered, err := s.ops.Answer(c.Context, s.caller, ops.AnswerRequest{Host: c.String("host"), Name: operands[0], Yes: word == "yes", Question: c.String("question")})
	if err != nil {
		return err
	}
	return result(s, answered, answered.Sentence())
}
