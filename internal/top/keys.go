package top

import (
	"bytes"
	"os"
	"os/exec"
	"slices"
	"strings"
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
	verb   string
	to     key
	typing bool
	text   string
}

func (m *model) press(msg tea.KeyPressMsg) tea.Cmd {
	if m.message = ""; m.prompt != nil {
		return m.pressInPrompt(msg)
	}
	at := m.index()
	switch name := msg.String(); name {
	case "q", "ctrl+c":
		return tea.Quit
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
		if at >= 0 && m.selected.name != "" {
			return m.act(name, m.rows[at])
		}
	}
	return nil
}

func (m *model) move(to int) tea.Cmd {
	if len(m.rows) == 0 {
		return nil
	}
	if next := keyOf(m.rows[min(max(to, 0), len(m.rows)-1)]); next != m.selected {
		m.selected, m.preview = next, ""
	}
	return m.fetch()
}

func (m *model) act(name string, s agent.Status) tea.Cmd {
	const timeToRead = time.Second
	switch to := m.selected; name {
	case "enter", "a":
		attach, stderr := m.command(to, "attach"), new(bytes.Buffer)
		attach.Stderr = stderr
		return tea.ExecProcess(attach, func(error) tea.Msg { return lastWord(stderr.String()) })
	case "s":
		m.prompt = &prompt{verb: "send", to: to, typing: true}
	case "r":
		m.prompt = &prompt{verb: "restart", to: to}
	case "x":
		m.prompt = &prompt{verb: "stop", to: to}
	case "y", "n":
		switch {
		case s.State != membrane.Blocked:
			m.message = to.String() + " is not asking anything"
		case time.Since(m.replaced[to]) < timeToRead:
			m.message = "the question has just changed; read it, then answer"
		default:
			return m.run(m.command(to, "answer", map[string]string{"y": "yes", "n": "no"}[name], "--question="+s.Detail))
		}
	}
	return nil
}

func (m *model) pressInPrompt(msg tea.KeyPressMsg) tea.Cmd {
	p := m.prompt
	switch name := msg.String(); {
	case name == "enter" && p.typing:
		send := m.command(p.to, p.verb, "-")
		m.prompt, send.Stdin = nil, strings.NewReader(p.text)
		return m.run(send)
	case name == "enter":
		m.prompt = nil
		return m.run(m.command(p.to, p.verb))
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

// command is spawn's own, so that a key can do nothing that the command would refuse.
// It has the terminal as stdin, which it does not read, to show that a person is there.
func (m *model) command(to key, verb string, args ...string) *exec.Cmd {
	if to.host != fleet.Local {
		args = append(args, "--host="+to.host)
	}
	cmd := exec.Command(m.self, slices.Concat([]string{verb, to.name}, args)...)
	cmd.Stdin = os.Stdin
	return cmd
}

func (m *model) run(cmd *exec.Cmd) tea.Cmd {
	m.message = cmd.Args[1] + " " + cmd.Args[2] + "…"
	return func() tea.Msg {
		out, err := cmd.CombinedOutput()
		if len(out) == 0 && err != nil {
			return done(err.Error())
		}
		return lastWord(string(out))
	}
}

func lastWord(output string) done {
	return done(strings.Join(strings.Fields(output), " "))
}
