//go:build unix

package tmuxlaunch

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// script is many commands for one call. Each has a line, since a chain would stop at the first missing pane.
type script struct {
	fence string // no pane can have printed it
	lines strings.Builder
}

func newScript() *script { return &script{fence: rand.Text()} }

func (s *script) addf(format string, args ...any) { fmt.Fprintf(&s.lines, format+"\n", args...) }

// section returns the command after which all output belongs to the section with this number.
func (s *script) section(paneID string, number int) string {
	return fmt.Sprintf("display-message -p -t %s %s", paneID, s.label(number))
}

// label is the line that starts the section with this number.
func (s *script) label(number int) string { return s.fence + strconv.Itoa(number) }

// answer is what a script printed.
type answer struct {
	serverPID int
	head      string // what came before any section
	sections  map[int]string
}

// runScript fails only if the script did not reach its end. A command that finds no pane is no failure.
func (t tmux) runScript(ctx context.Context, s *script) (answer, error) {
	done := "done-" + s.fence
	s.addf("display-message -p '%send #{pid} %s'", s.fence, done)
	out, err := t.run(ctx, call{args: t.argv([]string{"source-file", "-"}), stdin: s.lines.String(), done: done})
	out, end, complete := strings.Cut(out, s.fence+"end ")
	if !complete {
		return answer{}, cmp.Or(err, errors.New("tmux: the server went away"))
	}
	parts := strings.Split(out, s.fence)
	a := answer{head: parts[0], sections: map[int]string{}}
	pid, _, _ := strings.Cut(end, " ")
	a.serverPID, _ = strconv.Atoi(pid)
	for _, part := range parts[1:] {
		label, text, _ := strings.Cut(part, "\n")
		if number, err := strconv.Atoi(label); err == nil {
			a.sections[number] = text
		}
	}
	return a, nil
}
