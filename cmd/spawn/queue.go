package main

import (
	"strconv"

	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/ops"
)

func (s *session) queueCommand() *cli.Command {
	return command(&cli.Command{
		Name:        "queue",
		Usage:       "list the prompts that wait for an agent, or change that",
		UsageText:   "spawn queue NAME [--resume|--drop ID|--clear]",
		Description: "After a turn that did not end done, the queue is held until it is resumed, or until a new send is done.",
		Flags: withCommon(
			toggle("resume", "let a queue that is held go on"),
			option("drop", "drop the prompt numbered `ID`"),
			toggle("clear", "drop every prompt"),
		),
		Action: s.action(s.queue),
	})
}

func (s *session) queue(c *cli.Context) error {
	operands, err := s.line.take(c, 1, 1)
	if err != nil {
		return err
	}
	if _, err := atMostOne(c, "resume", "drop", "clear"); err != nil {
		return err
	}
	req := ops.QueueRequest{Host: c.String("host"), Name: operands[0], Resume: c.Bool("resume"), Clear: c.Bool("clear")}
	if req.Drop, err = count(c, "drop"); err != nil {
		return err
	}
	queue, err := s.ops.Queue(c.Context, s.caller, req)
	if err != nil {
		return err
	}
	if queue.Waits != "" {
		s.note(queue.Waits)
	}
	if len(queue.Prompts) == 0 && !s.json {
		s.note("nothing is queued for " + req.Name)
		return nil
	}
	rows := [][]string{{"TURN", "BY", "PROMPT"}}
	for _, p := range queue.Prompts {
		rows = append(rows, []string{strconv.Itoa(p.ID), string(p.By), p.Prompt})
	}
	return result(s, queue.Prompts, s.layout().Lines(rows)...)
}
