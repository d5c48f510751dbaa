// Package table lays out rows of text, and agents in particular, for a terminal.
package table

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/fleet"
	"github.com/spawn/spawn/internal/plain"
	"github.com/spawn/spawn/membrane"
)

// Style is a terminal's code for one look.
type Style string

// The styles.
const (
	Bold    Style = "1"
	Faint   Style = "2"
	Inverse Style = "7"
	Red     Style = "31"
	Green   Style = "32"
	Alert   Style = "1;33"
)

// Layout is what the terminal allows.
type Layout struct {
	Width  int // 0 for no limit
	Colour bool
	Home   string // shown as ~
}

// Paint styles text, if the layout has colour.
func (l Layout) Paint(style Style, text string) string {
	if !l.Colour || style == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[m"
}

// Fit cuts a line to the width.
func (l Layout) Fit(line string) string {
	if l.Width == 0 {
		return line
	}
	return ansi.Truncate(line, l.Width, "…")
}

// Lines aligns rows of cells, each made plain text.
func (l Layout) Lines(rows [][]string) []string {
	var widths []int
	for _, row := range rows {
		for i := range row {
			row[i] = plain.Line(row[i])
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], ansi.StringWidth(row[i]))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		var line strings.Builder
		for i, text := range row {
			line.WriteString(text + strings.Repeat(" ", widths[i]-ansi.StringWidth(text)+2))
		}
		lines[n] = l.Fit(strings.TrimRight(line.String(), " "))
	}
	return lines
}

// Agents returns a heading and a line for each agent, without colour. StyleOf gives that.
func (l Layout) Agents(agents []fleet.Row) []string {
	rows := [][]string{{"NAME", "HOST", "PROVIDER", "STATE", "MODE", "AGE", "FOLDER", "DETAIL"}}
	for _, s := range agents {
		state, detail := string(s.State), s.Detail
		if s.State == membrane.Blocked {
			state = "BLOCKED" // it must stand out with no colour too
		}
		if s.ExitCode != nil {
			detail = fmt.Sprintf("exit code %d", *s.ExitCode)
		}
		rows = append(rows, []string{
			cmp.Or(s.Name, "-"), cmp.Or(s.Host, "local"), cmp.Or(s.Provider, "-"), state, cmp.Or(string(s.Mode), "-"), age(s.Age), l.folder(s.Status), detail,
		})
	}
	const host, folder, roomy = 1, 6, 100
	drop := func(column int) {
		for i, row := range rows {
			rows[i] = slices.Delete(row, column, column+1)
		}
	}
	remote := slices.ContainsFunc(agents, func(s fleet.Row) bool { return s.Host != "" })
	if remote && l.Width > 0 && l.Width < roomy {
		drop(folder) // a question matters more
	}
	if !remote {
		drop(host)
	}
	return l.Lines(rows)
}

// StyleOf returns the style of an agent's line.
func StyleOf(s fleet.Row) Style {
	switch {
	case s.State == membrane.Blocked:
		return Alert
	case s.Failed(), s.HostDown:
		return Red
	case s.State == membrane.Working:
		return Green
	case s.State.Over():
		return Faint
	}
	return ""
}

func (l Layout) folder(s agent.Status) string {
	dir := cmp.Or(plain.Line(s.Dir), "-")
	if rest, err := filepath.Rel(l.Home, dir); err == nil && s.Host == "" && filepath.IsLocal(rest) {
		dir = filepath.Join("~", rest)
	}
	if over := ansi.StringWidth(dir) - l.Width/5; l.Width > 0 && over > 0 {
		dir = ansi.TruncateLeft(dir, over+1, "…")
	}
	return dir
}

func age(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d <= 0:
		return "-"
	case d < time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 2*day:
		return fmt.Sprintf("%dh", d/time.Hour)
	default:
		return fmt.Sprintf("%dd", d/day)
	}
}
