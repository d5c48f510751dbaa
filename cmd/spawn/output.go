package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/plain"
	"github.com/spawn/spawn/internal/table"
	"github.com/spawn/spawn/membrane"
)

func (s *session) wantsJSON() bool {
	return slices.Contains(s.line.flags, "--json") || slices.Contains(s.line.flags, "--json=true")
}

var noting sync.Mutex

// note tells the user something that is not the result.
func (s *session) note(text string) {
	noting.Lock()
	defer noting.Unlock()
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
	if s.wantsJSON() {
		return printJSON(s, value)
	}
	return s.say(lines...)
}

// report prints one agent.
func (s *session) report(status agent.Status, line string) error {
	status.Host = s.envelope.Host
	return result(s, status, line)
}

func (s *session) layout() table.Layout {
	layout := table.Layout{Home: s.launcher.Paths.Home}
	if s.outTerminal {
		layout.Width, _, _ = term.GetSize(int(os.Stdout.Fd()))
		layout.Colour = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	}
	return layout
}

// each does the same to several agents, a few at a time, and prints those for which it worked.
// If it failed for any, that is the error.
func (s *session) each(names []string, do func(name string) (agent.Status, error), describe func(agent.Status) string) error {
	const atOnce = 16
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	statuses, errs, slots := make([]agent.Status, len(names)), make([]error, len(names)), make(chan struct{}, atOnce)
	var group sync.WaitGroup
	for i, name := range names {
		slots <- struct{}{}
		group.Go(func() {
			statuses[i], errs[i] = do(name)
			<-slots
		})
	}
	group.Wait()
	done, lines := []agent.Status{}, []string(nil)
	for i, status := range statuses {
		if status.Host = s.envelope.Host; errs[i] == nil {
			done, lines = append(done, status), append(lines, describe(status))
		}
	}
	if err := errors.Join(errs...); err != nil && s.wantsJSON() {
		return partial{err, done}
	} else if err != nil {
		return errors.Join(err, s.say(lines...))
	}
	return result(s, done, lines...)
}

func isNow(status agent.Status) string {
	switch {
	case status.State == membrane.Unknown && status.Detail == "":
		return status.Name + " is running"
	case status.State == membrane.Exited:
		return status.Name + " has " + status.Summary()
	}
	return status.Name + " is " + status.Summary()
}
