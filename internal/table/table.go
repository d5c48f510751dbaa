// Package table lays out rows of text, and agents in particular, for a terminal.
package table

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/spawn/spawn/internal/plain"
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

// gap is the spaces between two columns.
const gap = 2

func columnWidths(rows [][]string) (widths []int) {
	for _, row := range rows {
		for i, text := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], ansi.StringWidth(text))
		}
	}
	return widths
}

// Lines aligns rows of cells, each made plain text.
func (l Layout) Lines(rows [][]string) []string {
	for _, row := range rows {
		for i := range row {
			row[i] = plain.Line(row[i])
		}
	}
	widths := columnWidths(rows)
	lines := make([]string, len(rows))
	for n, row := range rows {
		var line strings.Builder
		for i, text := range row {
			line.WriteString(text + strings.Repeat(" ", widths[i]-ansi.StringWidth(text)+gap))
		}
		lines[n] = l.Fit(strings.TrimRight(line.String(), " "))
	}
	return lines
}

// Who is an agent's name, with its host if that is another.
func Who(name, host string) string { return strings.Trim(name+"@"+host, "@") }
