//go:build unix

package tmuxlaunch

import (
	"errors"
	"strings"
)

// capturing is a way to get many screens from one script, and tell them apart.
type capturing interface {
	ask(s *script, queries []Query)
	// read returns the screens by the numbers of their queries.
	read(a answer, queries []Query, panes map[string]paneLine) (map[int]string, error)
}

func cheapestCapturing(queries []Query) capturing {
	screens := 0
	for _, q := range queries {
		if q.Screen {
			screens++
		}
	}
	if screens > 1 {
		return backToBack{}
	}
	return labelled{}
}

// labelled gives each screen a section, which costs tmux as much again as the capture.
type labelled struct{}

func (labelled) ask(s *script, queries []Query) {
	for i, q := range queries {
		if q.Screen {
			s.addf("%s ; capture-pane -ep -t %s", s.section(q.Pane.ID, i), q.Pane.ID)
		}
	}
}

func (labelled) read(a answer, _ []Query, _ map[string]paneLine) (map[int]string, error) {
	return a.sections, nil
}

// errStrayOutput means that the lines are not those of the screens alone, as when the user has an after-capture-pane hook.
var errStrayOutput = errors.New("the screens do not add up to their panes' heights")

// backToBack puts all in one section. A capture has a line for each of its pane's, and none if there is no such pane.
type backToBack struct{}

func (backToBack) ask(s *script, queries []Query) {
	s.addf("display-message -p %s", s.label(0))
	for _, q := range queries {
		if q.Screen {
			s.addf("capture-pane -ep -t %s", q.Pane.ID)
		}
	}
}

func (backToBack) read(a answer, queries []Query, panes map[string]paneLine) (map[int]string, error) {
	screens, rest := map[int]string{}, a.sections[0]
	for i, q := range queries {
		if !q.Screen {
			continue
		}
		var whole bool
		screens[i], rest, whole = cutLines(rest, panes[q.Pane.ID].height)
		if !whole {
			return nil, errStrayOutput
		}
	}
	if rest != "" {
		return nil, errStrayOutput
	}
	return screens, nil
}

// cutLines splits text after its first n lines, and reports whether it has so many.
func cutLines(text string, n int) (first, rest string, found bool) {
	rest = text
	for range n {
		_, rest, found = strings.Cut(rest, "\n")
		if !found {
			return "", "", false
		}
	}
	return text[:len(text)-len(rest)], rest, true
}
