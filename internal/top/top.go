// Package top is the live dashboard of a fleet.
package top

import (
	"context"
	"errors"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/fleet"
	"github.com/spawn/spawn/internal/notes"
	"github.com/spawn/spawn/internal/ops"
	"github.com/spawn/spawn/internal/plain"
	"github.com/spawn/spawn/internal/table"
	"github.com/spawn/spawn/membrane"
)

const refresh = time.Second

// Options are what the dashboard is given.
type Options struct {
	Fleet  fleet.Fleet
	Layout table.Layout
	// Attach shows an agent on the terminal, and returns when the user is back.
	Attach func(ctx context.Context, host, name string) error
}

// Run shows the dashboard until the user quits, and then finishes what its keys have begun.
func Run(ctx context.Context, opts Options) error {
	watching, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	acting, stopActing := context.WithCancel(ctx)
	defer stopActing()
	m := &model{
		fleet: opts.Fleet, layout: opts.Layout, attach: opts.Attach, replaced: map[key]time.Time{}, actions: actions{ctx: acting},
	}
	program := tea.NewProgram(m, tea.WithContext(ctx), tea.WithFPS(20))
	// A note on stderr would tear the screen. It may be made while the program is busy with an attach.
	m.ctx = notes.Listen(watching, func(note string) { go program.Send(outcome{text: note}) })
	m.reports = opts.Fleet.Watch(m.ctx, refresh)
	_, err := program.Run()
	stopWatching()
	if errors.Is(err, tea.ErrInterrupted) {
		stopActing()
		err = nil
	}
	m.actions.finish(ctx)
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
	attach  func(ctx context.Context, host, name string) error
	actions actions
	reports <-chan fleet.Report

	tracker  fleet.Tracker
	rows     []fleet.Row
	heard    bool
	replaced map[key]time.Time // when one question took another's place

	// The selection is an agent and not a row, so that a change of order cannot redirect a key.
	selected key
	onAgent  bool // and not on a host, so it stays put when its row goes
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
		m.fetching = false
		if msg.of != m.selected {
			return m, m.fetch()
		}
		m.preview = msg.text
	case outcome:
		m.actions.shown(msg.of)
		m.message = msg.text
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
		if change.Moved() && change.From.State == membrane.Blocked && change.To.State == membrane.Blocked {
			m.replaced[keyOf(change.To)] = time.Now()
		}
		if alerts(change) {
			commands = append(commands, m.notify(keyOf(change.To).String()+" is "+change.Summary()))
		}
	}
	m.rows, m.heard = m.tracker.All(), true
	if m.index() < 0 && len(m.rows) > 0 && !m.onAgent {
		m.selectRow(m.rows[0])
	}
	if report.Host == m.selected.host {
		commands = append(commands, m.fetch())
	}
	return tea.Batch(commands...)
}

// alerts reports that an agent has blocked, finished, or had a turn go badly. One that was stopped is no news.
func alerts(c fleet.Change) bool {
	from, to := c.From.State, c.To.State
	if c.First || to == membrane.Stopped {
		return false
	}
	finished := from == membrane.Working && to == membrane.Idle || to.Over() && !from.Over()
	return finished || c.TurnWentBad() || to == membrane.Blocked && c.Moved()
}

// notify rings, and sends the notification that most terminals understand (OSC 9).
func (m *model) notify(text string) tea.Cmd {
	sequence := ansi.Notify("spawn: " + ansi.Truncate(plain.Line(text), 200, "…"))
	if m.fleet.Caller.Tmux().Inside() {
		sequence = ansi.TmuxPassthrough(sequence)
	}
	return tea.Raw("\a" + sequence)
}

// index is the selected agent's row, or -1 if it has gone.
func (m *model) index() int {
	return slices.IndexFunc(m.rows, func(row fleet.Row) bool { return keyOf(row.Status) == m.selected })
}

// selectedAgent reports false if the selection has gone, or stands for a host.
func (m *model) selectedAgent() (agent.Status, bool) {
	if at := m.index(); at >= 0 && !m.rows[at].HostDown {
		return m.rows[at].Status, true
	}
	return agent.Status{}, false
}

func (m *model) fetch() tea.Cmd {
	if _, found := m.selectedAgent(); m.fetching || !found {
		return nil
	}
	m.fetching = true
	of := m.selected
	return func() tea.Msg {
		ctx, cancel := context.WithTimeout(m.ctx, fleet.DefaultTimeout)
		defer cancel()
		read, err := m.fleet.Ops.Read(ctx, m.fleet.Caller, ops.ReadRequest{Host: of.host, Name: of.name, Part: ops.Screen})
		if err != nil {
			read.Text = err.Error()
		}
		return screen{of, plain.Text(read.Text)}
	}
}
