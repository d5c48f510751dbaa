// Package top is the live dashboard of a fleet.
package top

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/fleet"
	"github.com/spawn/spawn/internal/plain"
	"github.com/spawn/spawn/internal/table"
	"github.com/spawn/spawn/membrane"
)

const refresh = time.Second

// Run shows the dashboard until the user quits. self is the spawn binary, whose commands its keys run.
func Run(ctx context.Context, f fleet.Fleet, layout table.Layout, self string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	m := &model{ctx: ctx, fleet: f, layout: layout, self: self, reports: f.Watch(ctx, refresh), replaced: map[key]time.Time{}}
	_, err := tea.NewProgram(m, tea.WithContext(ctx), tea.WithFPS(20)).Run()
	if errors.Is(err, tea.ErrInterrupted) {
		return nil
	}
	return err
}

// key names an agent in the fleet.
type key struct{ host, name string }

func keyOf(s agent.Status) key { return key{s.Host, s.Name} }

func (k key) String() string {
	if k.host == fleet.Local {
		return k.name
	}
	return k.name + " on " + k.host
}

type model struct {
	ctx     context.Context
	fleet   fleet.Fleet
	layout  table.Layout
	height  int
	self    string
	reports <-chan fleet.Report

	tracker  fleet.Tracker
	rows     []agent.Status
	heard    bool
	replaced map[key]time.Time // when one question took another's place

	// The selection is an agent and not a row, so that a change of order cannot redirect a key.
	selected key
	preview  string
	fetching bool

	prompt  *prompt
	message string
}

// screen is a preview that has arrived.
type screen struct {
	of   key
	text string
}

// done is the last word of a command.
type done string

func (m *model) Init() tea.Cmd { return m.listen }

func (m *model) listen() tea.Msg {
	if report, ok := <-m.reports; ok {
		return report
	}
	return nil
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.layout.Width, m.height = msg.Width, msg.Height
	case fleet.Report:
		return m, m.take(msg)
	case screen:
		if m.fetching = false; msg.of != m.selected {
			return m, m.fetch()
		}
		m.preview = msg.text
	case done:
		m.message = string(msg)
	case tea.PasteMsg:
		if m.prompt != nil && m.prompt.typing {
			m.prompt.text += msg.Content
		}
	case tea.KeyPressMsg:
		return m, m.press(msg)
	}
	return m, nil
}

func (m *model) take(report fleet.Report) tea.Cmd {
	commands := []tea.Cmd{m.listen}
	for _, change := range m.tracker.Take(report) {
		from, to := change.From.State, change.To.State
		if from == membrane.Blocked && to == membrane.Blocked {
			m.replaced[keyOf(change.To)] = time.Now()
		}
		finished := from == membrane.Working && to == membrane.Idle || to.Over() && to != membrane.Stopped && !from.Over()
		if !change.First && (to == membrane.Blocked || finished) {
			commands = append(commands, notify(keyOf(change.To).String()+" is "+change.To.Summary()))
		}
	}
	m.rows, m.heard = m.tracker.All(), true
	if m.index() < 0 && len(m.rows) > 0 && m.selected.name == "" {
		m.selected = keyOf(m.rows[0])
	}
	if report.Host == m.selected.host {
		commands = append(commands, m.fetch())
	}
	return tea.Batch(commands...)
}

// notify rings, and sends the notification that most terminals understand (OSC 9).
func notify(text string) tea.Cmd {
	sequence := ansi.Notify("spawn: " + ansi.Truncate(plain.Line(text), 200, "…"))
	if os.Getenv("TMUX") != "" {
		sequence = ansi.TmuxPassthrough(sequence)
	}
	return tea.Raw("\a" + sequence)
}

// index is the selected agent's row, or -1 if it has gone.
func (m *model) index() int {
	return slices.IndexFunc(m.rows, func(s agent.Status) bool { return keyOf(s) == m.selected })
}

func (m *model) fetch() tea.Cmd {
	of := m.selected
	if m.fetching || of.name == "" {
		return nil
	}
	m.fetching = true
	return func() tea.Msg {
		text, err := m.fleet.Screen(m.ctx, of.host, of.name)
		if err != nil {
			text = err.Error()
		}
		return screen{of, plain.Text(text)}
	}
}
