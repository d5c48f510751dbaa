//go:build unix

package tmuxlaunch

import (
	"errors"
	"maps"
	"testing"
)

func TestScreensAreToldApartByTheirPanesHeights(t *testing.T) {
	asked := func(id string, screen bool) Query { return Query{Pane: Pane{ID: id}, Screen: screen} }
	queries := []Query{asked("%1", true), asked("%2", false), asked("%gone", true), asked("%3", true)}
	panes := map[string]paneLine{"%1": {height: 2}, "%2": {height: 5}, "%3": {height: 1}}
	read := func(text string) (map[int]string, error) {
		return backToBack{}.read(answer{sections: map[int]string{0: text}}, queries, panes)
	}
	if screens, err := read("a\n\nc\n"); err != nil || !maps.Equal(screens, map[int]string{0: "a\n\n", 2: "", 3: "c\n"}) {
		t.Errorf("the screens are %#v (%v)", screens, err)
	}
	for _, text := range []string{"a\n\nhook\nc\n", "a\nc\n", "a\n\nc", ""} {
		if _, err := read(text); !errors.Is(err, errStrayOutput) {
			t.Errorf("%q gave %v", text, err)
		}
	}
}
