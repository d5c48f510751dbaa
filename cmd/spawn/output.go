package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/plain"
	"github.com/spawn/spawn/internal/table"
)

// hear is note for what a verb has to say. One that follows an agent may meet the same trouble at every look.
func (s *session) hear(text string) {
	s.noting.Lock()
	defer s.noting.Unlock()
	if time.Since(s.heard[text]) > time.Minute {
		maps.DeleteFunc(s.heard, func(_ string, at time.Time) bool { return time.Since(at) > time.Minute })
		s.heard[text] = time.Now()
		s.note(text)
	}
}

// note tells the user something that is not the result.
func (s *session) note(text string) {
	_, _ = fmt.Fprintln(s.stderr, "spawn:", plain.Text(text))
}

// say prints a result as text that cannot act on the terminal.
func (s *session) say(lines ...string) error {
	if len(lines) == 0 {
		return nil
	}
	_, err := io.WriteString(s.stdout, plain.Text(strings.Join(lines, "\n"))+"\n")
	return err
}

// printJSON prints a value on one line.
func printJSON[T any](s *session, value T) error {
	var data strings.Builder
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := io.WriteString(s.stdout, plain.JSON(data.String()))
	return err
}

// result prints a value with --json, and these lines without.
func result[T any](s *session, value T, lines ...string) error {
	if s.json {
		return printJSON(s, value)
	}
	return s.say(lines...)
}

func (s *session) layout() table.Layout {
	layout := table.Layout{Home: s.home}
	if s.caller.Terminal.Output {
		layout.Width, _, _ = term.GetSize(int(os.Stdout.Fd()))
		layout.Colour = s.caller.Env.Get("NO_COLOR") == "" && s.caller.Env.Get("TERM") != "dumb"
	}
	return layout
}

// printEach prints the agents for which a verb worked, and returns its error for the others.
func (s *session) printEach(done []agent.Status, err error, describe func(agent.Status) string) error {
	var lines []string
	for _, status := range done {
		lines = append(lines, describe(status))
	}
	switch {
	case err == nil:
		return result(s, done, lines...)
	case s.json:
		return partial{err, done}
	}
	return errors.Join(err, s.say(lines...))
}

// fields lays out pairs of a label and a value, leaving out the empty ones and hiding nothing of the others.
func fields(pairs ...string) (lines []string) {
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			lines = append(lines, fmt.Sprintf("%-14s%s", pair[0], strings.ReplaceAll(plain.Visible(pair[1]), "\n", "\n"+strings.Repeat(" ", 14))))
		}
	}
	return lines
}
