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
	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/fleet"
	"github.com/spawn/spawn/internal/plain"
	"github.com/spawn/spawn/membrane"
)

// Agents returns a heading and a line for each agent, without colour. StyleOf gives that.
func (l Layout) Agents(agents []fleet.Row) []string {
	rows := [][]string{{"NAME", "HOST", "PROVIDER", "STATE", "FOR", "MODE", "AGE", "FOLDER", "DETAIL"}}
	for _, s := range agents {
		state := string(s.State)
		if s.State == membrane.Blocked {
			state = "BLOCKED" // it must stand out with no colour too
		}
		rows = append(rows, []string{
			cmp.Or(s.Name, "-"), cmp.Or(s.Host, "local"), cmp.Or(s.Provider, "-"), state, age(s.InState),
			cmp.Or(string(s.Mode), "-"), age(s.Age), l.folder(s.Status), detail(s, time.Now()),
		})
	}
	if !slices.ContainsFunc(agents, func(s fleet.Row) bool { return s.Host != "" }) {
		dropColumn(rows, "HOST")
	}
	for _, heading := range []string{"FOLDER", "AGE", "PROVIDER"} {
		if l.crowds(rows) {
			dropColumn(rows, heading) // a question or an error matters more
		}
	}
	return l.Lines(rows)
}

func dropColumn(rows [][]string, heading string) {
	column := slices.Index(rows[0], heading)
	for i, row := range rows {
		rows[i] = slices.Delete(row, column, column+1)
	}
}

// crowds reports that the width would cut the last column to less than is worth reading.
func (l Layout) crowds(rows [][]string) bool {
	const worthReading = 40
	if l.Width == 0 {
		return false
	}
	widths := columnWidths(rows)
	needed := min(widths[len(widths)-1], worthReading)
	for _, width := range widths[:len(widths)-1] {
		needed += width + gap
	}
	return needed > l.Width
}

// detail has its short parts first, since the width may cut its end.
func detail(s fleet.Row, now time.Time) string {
	var parts []string
	if s.ExitCode != nil {
		parts = append(parts, fmt.Sprintf("exit code %d", *s.ExitCode))
	}
	switch {
	case s.Queued > 0 && s.Held:
		parts = append(parts, fmt.Sprintf("%d queued, held", s.Queued))
	case s.Queued > 0:
		parts = append(parts, fmt.Sprintf("%d queued", s.Queued))
	}
	if s.ExitCode == nil && s.Detail != "" {
		parts = append(parts, s.Detail)
	}
	if s.BadTurn() {
		parts = append(parts, badTurn(*s.Turn, now))
	}
	return strings.Join(parts, "; ")
}

func badTurn(t fate.Turn, now time.Time) string {
	text := fmt.Sprintf("turn %d %s", t.ID, t.Outcome)
	if t.ResetsAt != nil {
		text += " until " + clock(*t.ResetsAt, now)
	}
	if t.Error != "" {
		text += ": " + t.Error
	}
	return text
}

// clock is a time of day in now's zone, with its date if that is not now's.
func clock(t, now time.Time) string {
	t = t.In(now.Location())
	if t.Format(time.DateOnly) == now.Format(time.DateOnly) {
		return t.Format("15:04")
	}
	return t.Format("Jan 2 15:04")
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
	case s.BadTurn():
		return Red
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
