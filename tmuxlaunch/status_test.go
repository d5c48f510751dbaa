//go:build unix

package tmuxlaunch

import (
	"reflect"
	"testing"
)

func TestStatusFile(t *testing.T) {
	for text, want := range map[string]Status{
		"":                         {},
		"M 0\n":                    {ExitCode: new(0)},
		"M 3\nM closed\n":          {ExitCode: new(3), Closed: true},
		"M \n":                     {},
		"M signal 9\n":             {ExitCode: new(137)},
		"M signal term\n":          {ExitCode: new(143)}, // as tmux prints it on macOS
		"M signal KILL\n":          {ExitCode: new(137)},
		"M signal nonsense\n":      {},
		"OLD 1\nOLD closed\nM 2\n": {ExitCode: new(2)},
		"M 1":                      {}, // the rest of 143 may be on its way
	} {
		if got := ParseStatus(text, "M"); !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, want %+v", text, got, want)
		}
	}
}

func TestADeadPaneIsKnownWithoutItsPid(t *testing.T) {
	pane := Pane{ID: "%1", PID: 7, Mark: "M"}
	for line, want := range map[string]bool{
		"%1 7 M  0 40 title": true, "%1  M dead::term 0 40 title": true,
		"%1 8 M dead:0: 0 40 title": false, "%1  OTHER dead:0: 0 40 title": false, "%1  M  0 40 title": false,
	} {
		if _, parsed := parsePane(line); parsed.is(pane) != want {
			t.Errorf("%q: taken for the pane is %t", line, !want)
		}
	}
}
