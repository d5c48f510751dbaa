package top

import (
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/spawn/spawn/internal/fleet"
	"github.com/spawn/spawn/internal/plain"
	"github.com/spawn/spawn/internal/table"
	"github.com/spawn/spawn/membrane"
)

// listHeight leaves half the screen to the preview.
func (m *model) listHeight() int { return max(min(len(m.rows), m.height/2-2), 1) }

func (m *model) View() tea.View {
	lines := append([]string{m.layout.Paint(table.Bold, m.layout.Fit(m.summary()))}, m.list()...)
	lines = append(lines, m.details(m.height-len(lines)-1)...)
	for len(lines) < m.height-1 {
		lines = append(lines, "")
	}
	view := tea.NewView(strings.Join(append(lines[:max(m.height-1, 0)], m.footer()), "\n"))
	view.AltScreen = true
	return view
}

func (m *model) summary() string {
	counts := map[membrane.State]int{}
	for _, s := range m.rows {
		if !s.HostDown {
			counts[s.State]++
		}
	}
	summary := "spawn top"
	for _, state := range membrane.States {
		if counts[state] > 0 {
			summary += fmt.Sprintf(" · %d %s", counts[state], state)
		}
	}
	return summary
}

func (m *model) list() []string {
	if len(m.rows) == 0 && m.heard {
		return []string{"", m.layout.Fit("No agents yet. Start one with `spawn --name NAME --detach`.")}
	} else if len(m.rows) == 0 {
		return nil
	}
	at, height, layout := m.index(), m.listHeight(), m.layout
	first := min(max(at-height/2, 0), len(m.rows)-height)
	layout.Width = max(layout.Width-2, 1)
	shown := m.rows[first : first+height]
	lines := layout.Agents(shown)
	lines[0] = layout.Paint(table.Faint, "  "+lines[0])
	for i, s := range shown {
		if first+i == at {
			lines[i+1] = layout.Paint(table.Inverse, "> "+lines[i+1])
		} else {
			lines[i+1] = layout.Paint(table.StyleOf(s), "  "+lines[i+1])
		}
	}
	return lines
}

// details are the selected agent's whole question, and the foot of its screen.
func (m *model) details(height int) []string {
	at := m.index()
	if at < 0 || height < 1 {
		return nil
	}
	s := m.rows[at]
	title := fmt.Sprintf("── %s (%d of %d) ", m.selected, at+1, len(m.rows))
	lines := []string{m.layout.Paint(table.Faint, m.layout.Fit(title+strings.Repeat("─", max(m.layout.Width-ansi.StringWidth(title), 0))))}
	for _, remark := range remarks(s) {
		for line := range strings.SplitSeq(ansi.Wrap(plain.Line(remark), m.layout.Width, ""), "\n") {
			lines = append(lines, m.layout.Paint(table.StyleOf(s), line))
		}
	}
	if room := height - len(lines); room > 0 && m.preview != "" {
		for line := range strings.SplitSeq(plain.Tail(m.preview, room), "\n") {
			lines = append(lines, ansi.Truncate(plain.Line(line), m.layout.Width, ""))
		}
	}
	return lines
}

// remarks are what the list may have had to cut short.
func remarks(s fleet.Row) (remarks []string) {
	if s.Detail != "" {
		remarks = append(remarks, s.Detail)
	}
	if s.BadTurn() {
		remarks = append(remarks, s.Turn.Summary())
	}
	if s.Held && s.Queued > 0 {
		resume := "spawn queue " + s.Name + " --resume"
		if s.Host != fleet.Local {
			resume += " --host " + s.Host
		}
		remarks = append(remarks, "its queue is held until `"+resume+"`")
	}
	return remarks
}

func (m *model) footer() string {
	switch p := m.prompt; {
	case p != nil && p.typing:
		line := fmt.Sprintf("send to %s> %s▏", p.to, plain.Line(p.text))
		return ansi.TruncateLeft(line, ansi.StringWidth(line)-m.layout.Width, "")
	case p != nil:
		return m.layout.Paint(table.Alert, m.layout.Fit(fmt.Sprintf("%s %s? enter confirms, any other key cancels", p.verb, p.to)))
	case m.message != "":
		return m.layout.Fit(plain.Line(m.message))
	}
	return m.layout.Paint(table.Faint, m.layout.Fit(help))
}
