package engine

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Screen is what a terminal shows.
type Screen struct {
	// Text has no styles, no spaces at the ends of lines, and no blank lines at the end.
	Text string
	// styled is the capture itself, which only the input box needs.
	styled string
}

// ParseScreen reads a capture that holds escape sequences for styles, as `tmux capture-pane -e` prints.
func ParseScreen(styled string) Screen {
	var text strings.Builder
	text.Grow(len(styled))
	scanStyled(styled, func(run string, _ style) { text.WriteString(run) })
	return Screen{Text: trimLines(text.String()), styled: styled}
}

// solid is Text with spaces for hints: the dim or italic text that a CLI shows in an empty box.
func (s Screen) solid() string {
	var text []byte
	cursor := -1 // where a lone inverted character began, which may be a hint's first under the cursor
	scanStyled(s.styled, func(run string, st style) {
		if st.dim || st.italic {
			if cursor >= 0 {
				text = append(text[:cursor], ' ')
			}
			run = strings.Map(blank, run)
		}
		cursor = -1
		if st.inverse && utf8.RuneCountInString(run) == 1 {
			cursor = len(text)
		}
		text = append(text, run...)
	})
	return trimLines(string(text))
}

func blank(r rune) rune {
	if r == '\n' || isFrame(r) {
		return r
	}
	return ' '
}

// isFrame reports whether r draws lines or blocks.
func isFrame(r rune) bool { return '─' <= r && r <= '▟' }

func trimLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " \r")
	}
	return strings.TrimRight(strings.Join(lines, "\n"), "\n")
}

// bottom returns the last n lines that are not blank, with any blank ones between them.
func bottom(text string, n int) string {
	start := len(text)
	for n > 0 && start >= 0 {
		end := start
		if start = strings.LastIndexByte(text[:end], '\n'); start+1 < end {
			n--
		}
	}
	return text[start+1:]
}

type style struct{ dim, italic, inverse bool }

// scanStyled calls emit for each run of text. tmux writes only styles (CSI m) and links (OSC 8).
func scanStyled(styled string, emit func(string, style)) {
	var st style
	for styled != "" {
		run, rest, _ := strings.Cut(styled, "\x1b")
		if run != "" {
			emit(run, st)
		}
		if params, ok := strings.CutPrefix(rest, "["); ok {
			params, styled, _ = strings.Cut(params, "m")
			st.apply(params)
		} else if strings.HasPrefix(rest, "]") {
			_, styled, _ = strings.Cut(rest, "\x1b\\")
		} else {
			styled = rest
		}
	}
}

func (st *style) apply(params string) {
	for codes := strings.Split(params, ";"); len(codes) > 0; codes = codes[1:] {
		switch code := codes[0]; code {
		case "", "0":
			*st = style{}
		case "2", "22":
			st.dim = code == "2"
		case "3", "23":
			st.italic = code == "3"
		case "7", "27":
			st.inverse = code == "7"
		case "38", "48", "58": // a colour: 5;N or 2;R;G;B
			skip := 2
			if slices.Index(codes[1:], "2") == 0 {
				skip = 4
			}
			codes = codes[min(skip, len(codes)-1):]
		}
	}
}
