package cell

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/spawn/spawn/internal/journal"
	"github.com/spawn/spawn/internal/suggest"
)

// Notify is the command that is told of events. Only config.yaml has one, since a cell may come with a project.
type Notify struct {
	Run    []string       // nil if there is none
	Events []journal.Kind // nil for those that need a person
}

const exampleRun = `such as [notify-send, spawn]; for a shell, write [sh, -c, "COMMAND"]`

// addKeys adds notify. Once that is seen, one of its keys that lacks its indent is an error, since ignoring it would silence the command.
func (n *Notify) addKeys(known keys) keys {
	unindented := func(*yaml.Node) error { return errors.New("it belongs under notify; indent it") }
	known["notify"] = func(node *yaml.Node) error {
		known["run"], known["events"] = unindented, unindented
		return n.take(node)
	}
	return known
}

func (n *Notify) take(node *yaml.Node) error {
	if node.Tag == "!!null" {
		return nil
	}
	if node.Kind != yaml.MappingNode {
		return errors.New("expected `run: [PROGRAM, ARGUMENT...]` on a line under it")
	}
	unknown, err := keys{"run": n.takeRun, "events": n.takeEvents}.take(node)
	switch {
	case err != nil:
		return err
	case len(unknown) > 0:
		return fmt.Errorf("it has run and events, not %s", unknown[0])
	case n.Run == nil:
		return errors.New("it needs run: a program and its arguments, " + exampleRun)
	}
	return nil
}

func (n *Notify) takeRun(node *yaml.Node) error {
	if node.Kind != yaml.SequenceNode && node.Tag != "!!null" {
		return errors.New("no shell reads it, so give a list of the program and its arguments, " + exampleRun)
	}
	if err := list(&n.Run, func(string) error { return nil })(node); err != nil {
		return err
	}
	if len(n.Run) == 0 || strings.TrimSpace(n.Run[0]) == "" {
		return errors.New("it names no program; give a list, " + exampleRun)
	}
	// A path may hold spaces, but only after its first separator.
	if first, _, hasSpace := strings.Cut(n.Run[0], " "); hasSpace && !strings.ContainsAny(first, `/\`) {
		return fmt.Errorf("%q would be the program's name; put a comma before each argument, %s", n.Run[0], exampleRun)
	}
	return nil
}

func (n *Notify) takeEvents(node *yaml.Node) error {
	var words []string
	if err := list(&words, checkEvent)(node); err != nil {
		return err
	}
	if len(words) == 0 && node.Tag != "!!null" {
		return errors.New("it is empty; leave it out for the events that need a person, or remove notify for none")
	}
	for _, word := range words {
		n.Events = append(n.Events, eventNamed(word))
	}
	return nil
}

func eventNamed(word string) journal.Kind {
	return journal.Kind(strings.ToLower(strings.TrimSpace(word)))
}

func checkEvent(word string) error {
	if slices.Contains(journal.Shown, eventNamed(word)) {
		return nil
	}
	var names []string
	for _, kind := range journal.Shown {
		names = append(names, string(kind))
	}
	if hint := suggest.Hint(word, names); hint != "" {
		return fmt.Errorf("%q is not an event%s", word, hint)
	}
	return fmt.Errorf("%q is not an event; they are %s", word, strings.Join(names, ", "))
}
