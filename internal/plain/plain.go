// Package plain keeps text from acting on the terminal, or the agent, that receives it.
package plain

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

// Text drops escape sequences and control characters, and keeps lines and tabs.
func Text(s string) string {
	s = strings.ToValidUTF8(s, "\ufffd") // some terminals take stray bytes as controls
	if !strings.ContainsFunc(s, acts) {
		return s
	}
	return strings.Map(func(r rune) rune {
		if acts(r) {
			return -1
		}
		return r
	}, ansi.Strip(s))
}

// Line is Text on one line.
func Line(s string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || r == '\t' {
			return ' '
		}
		return r
	}, Text(s))
}

// Visible replaces each control character with its picture, such as ␛, so that nothing is
// lost and nothing acts. Any line ending becomes a newline.
func Visible(s string) string {
	const pictures, deleted = '␀', '␡'
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\r':
			return '\n'
		case !unicode.IsControl(r) || r == '\n' || r == '\t':
			return r
		case r < ' ':
			return pictures + r
		case r == 0x7f:
			return deleted
		}
		return unicode.ReplacementChar
	}, strings.ReplaceAll(s, "\r\n", "\n"))
}

// Tail returns the last n lines of s that are not blank.
func Tail(s string, n int) string {
	lines := strings.FieldsFunc(Text(s), func(r rune) bool { return r == '\n' })
	return strings.Join(lines[max(len(lines)-n, 0):], "\n")
}

// acts also covers the overrides that would show a command in another order than it runs in.
func acts(r rune) bool {
	return unicode.IsControl(r) && r != '\n' && r != '\t' || r == '\u202d' || r == '\u202e'
}

// JSON escapes the characters that act and that an encoder leaves raw. The value stays the same.
func JSON(encoded string) string {
	if !strings.ContainsFunc(encoded, acts) {
		return encoded
	}
	var escaped strings.Builder
	for _, r := range encoded {
		if acts(r) {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}
