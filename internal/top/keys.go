package top

import (
	"io"
	"time"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/fleet"
	"github.com/spawn/spawn/membrane"
)

const help = "↑↓ move  tab blocked  a attach  s send  y/n answer  r restart  x stop  q quit"

// prompt is a line of text being typed for an agent, or a command waiting to be confirmed.
type prompt struct {
	verb    string
	to      key
	typing  bool
	text    string
	confirm func(to key, text string) tea.Cmd
}

func (m *model) press(msg tea.KeyPressMsg) tea.Cmd {
	m.message = ""
	if m.prompt != nil {
		return m.pressInPrompt(msg)
	}
	at := m.index()
	switch name := msg.String(); name {
	case "q":
		return tea.Quit
	case "ctrl+c":
		return tea.Interrupt
	case "up", "k":
		return m.move(at - 1)
	case "down", "j":
		return m.move(at + 1)
	case "pgup":
		return m.move(at - m.listHeight())
	case "pgdown":
		return m.move(at + m.listHeight())
	case "home", "g":
		return m.move(0)
	case "end", "G":
		return m.move(len(m.rows))
	case "tab":
		if at+1 < len(m.rows) && m.rows[at+1].State == membrane.Blocked {
			return m.move(at + 1)
		}
		return m.move(0)
	default:
		if selected, found := m.selectedAgent(); found {
			return m.act(name, selected)
		}
	}
	return nil
}

func (m *model) move(to int) tea.Cmd {
	if len(m.rows) == 0 {
		return nil
	}
	m.selectRow(m.rows[min(max(to, 0), len(m.rows)-1)])
	return m.fetch()
}

func (m *model) selectRow(row fleet.Row) {
	if next := keyOf(row.Status); next != m.selected {
		m.selected, m.onAgent, m.preview = next, !row.HostDown, ""
	}
}

func (m *model) act(name string, s agent.Status) tea.Cmd {
	const timeToRead = time.Second
	switch to := m.selected; name {
	case "enter", "a":
		attach := onTerminal(func() error { return m.attach(m.ctx, to.host, to.name) })
		return tea.Exec(attach, func(err error) tea.Msg { return outcome{text: oneLine(nil, "", err)} })
	case "s":
		m.prompt = &prompt{verb: "send", to: to, typing: true, confirm: m.send}
	case "r":
		m.prompt = &prompt{verb: "restart", to: to, confirm: m.restart}
	case "x":
		m.prompt = &prompt{verb: "stop", to: to, confirm: m.stop}
	case "y", "n":
		switch {
		case s.State != membrane.Blocked:
			m.message = to.String() + " is not asking anything"
		case time.Since(m.replaced[to]) < timeToRead:
			m.message = "the question has just changed; read it, then answer"
		default:
			return m.answer(to, name == "y", s.Detail)
		}
	}
	return nil
}

func (m *model) pressInPrompt(msg tea.KeyPressMsg) tea.Cmd {
	p := m.prompt
	switch name := msg.String(); {
	case name == "enter":
		m.prompt = nil
		return p.confirm(p.to, p.text)
	case name == "esc", name == "ctrl+c", !p.typing:
		m.prompt = nil
	case name == "backspace":
		_, size := utf8.DecodeLastRuneInString(p.text)
		p.text = p.text[:len(p.text)-size]
	case name == "ctrl+u":
		p.text = ""
	default:
		p.text += msg.Text
	}
	return nil
}

// onTerminal is work that takes the terminal from the dashboard. It has the process's own streams.
type onTerminal func() error

func (run onTerminal) Run() error      { return run() }
func (onTerminal) SetStdin(io.Reader)  {}
func (onTerminal) SetStdout(io.Writer) {}
func (onTerminal) SetStderr(io.Writer) {}
