package doctor

import (
	"fmt"
	"strings"
	"time"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/engine"
	"github.com/spawn/spawn/internal/plain"
	"github.com/spawn/spawn/internal/state"
	"github.com/spawn/spawn/membrane"
)

const (
	stateTimeout = 20 * time.Second
	// A CLI that refuses a flag says so and leaves at once, but may take this long to load.
	survival = 2 * time.Second
	// boxTimeout is how long an idle screen must stand before its box is given up on, since a status may come before the drawing.
	boxTimeout = 5 * time.Second
)

// trial is one look at a CLI that has been sent nothing.
type trial struct {
	cli   state.CLIEvidence
	title string
	age   time.Duration
	still time.Duration // since its screen last changed
}

// judge returns nil while it is too early to say.
func judge(reader *engine.Reader, t trial) []Finding {
	reading, screen := t.cli.Reading, plain.Tail(t.cli.Screen.Text, rows)
	late := t.age > stateTimeout
	switch {
	case t.age < survival, screen == "" && !late:
		return nil
	case screen == "":
		return []Finding{{"screen", Fail, fmt.Sprintf("the CLI has drawn nothing after %s; it may be hung, or not be interactive with these flags", stateTimeout)}}
	case t.cli.Traits.Ruleless():
		return []Finding{{"state", Note, "it has no state rules, so its agents show as unknown"}}
	case reading.State == membrane.Idle, reading.State == membrane.Blocked:
		return judgeReady(reader, t)
	case !late:
		return nil
	}
	lines := []string{fmt.Sprintf("%s after %s, though it was sent nothing", reading.State, stateTimeout)}
	if t.cli.Problem != "" {
		lines = append(lines, t.cli.Problem)
	}
	lines = append(lines, explain(reader, t.cli, t.title), fmt.Sprintf("It has the status %q, the title %q and this screen:", t.cli.Signal.Status, t.title), screen)
	return []Finding{{"state", Fail, strings.Join(lines, "\n")}}
}

func judgeReady(reader *engine.Reader, t trial) []Finding {
	read := finding("state", agent.Status{State: t.cli.Reading.State, Detail: t.cli.Reading.Detail}.Summary(), nil)
	box := checkBox(reader, t.cli)
	draft, _ := reader.Draft(t.cli.Screen)
	switch {
	case t.cli.Reading.State == membrane.Blocked && t.cli.Traits.Input.Box != "":
		box = Finding{"box", Note, "not checked, since a dialog is open; `spawn doctor --agent NAME` checks it on an idle agent"}
	case draft != "":
		box = Finding{"box", Fail, fmt.Sprintf("input.box reads %q where nothing was typed, so send would take that for a person's draft, and refuse", draft)}
	}
	if !box.Failed() {
		return []Finding{read, box}
	}
	if t.still < boxTimeout && t.age <= stateTimeout {
		return nil
	}
	box.Detail += ". The screen:\n" + plain.Tail(t.cli.Screen.Text, rows)
	return []Finding{read, box}
}

// checkBox says what the box rule reads. Only an idle agent must show its box.
func checkBox(reader *engine.Reader, cli state.CLIEvidence) Finding {
	pattern := cli.Traits.Input.Box
	switch draft, visible := reader.Draft(cli.Screen); {
	case pattern == "":
		return Finding{"box", Note, "it has no input.box, so send cannot see a draft, or that its text has arrived"}
	case visible && draft == "":
		return Finding{"box", OK, "empty"}
	case visible:
		return Finding{"box", OK, fmt.Sprintf("holds %q", draft)}
	case cli.Reading.State != membrane.Idle:
		return Finding{"box", Note, "input.box does not match this screen"}
	}
	return Finding{"box", Fail, fmt.Sprintf("input.box `%s` does not match the idle screen, so send would refuse. It sees no spaces at the ends of lines, and no dim or italic text", pattern)}
}

// explain names the rule that matches, if one does, and says why each before it does not.
func explain(reader *engine.Reader, cli state.CLIEvidence, title string) string {
	sight := engine.Sight{Signal: cli.Signal, Title: title, Screen: cli.Screen}
	number, misses := reader.Explain(sight)
	outcome := "no rule matches"
	if number > 0 {
		outcome = fmt.Sprintf("rule %d gives %s", number, reader.Read(sight).State)
	}
	return strings.Join(append([]string{outcome}, misses...), "\n")
}
