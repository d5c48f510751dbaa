package main

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/fault"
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
	name, word := operands[0], strings.ToLower(operands[1])
	if word != "yes" && word != "no" {
		return fault.New(fault.Usage, "the answer is yes or no, not %q", operands[1])
	}
	r, err := s.launcher.Store.Load(name)
	if err != nil {
		return err
	}
	if word == "yes" {
		if why := s.launcher.Caller.NotPerson(); why != "" {
			refusal := s.launcher.Caller.Refuse("only a person may say yes, and this caller is not one: "+why, "answer", name, word)
			refusal.Mode, refusal.Cell = string(r.Mode()), r.Cell.Path
			return refusal
		}
	}
	question, err := s.launcher.Answer(c.Context, name, word == "yes", c.String("question"))
	if err != nil {
		return err
	}
	return result(s, struct {
		Name     string `json:"name"`
		Answer   string `json:"answer"`
		Question string `json:"question"`
	}{name, word, question}, fmt.Sprintf("answered %s to %s: %s", word, name, question))
}
