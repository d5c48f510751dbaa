package membranetest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/spawn/spawn/internal/engine"
	"github.com/spawn/spawn/membrane"
)

// Capture is a screen and what should be read from it. Its file is YAML, then a line
// of three dashes, then the output of `tmux capture-pane -p`, with or without -e.
type Capture struct {
	State  membrane.State `yaml:"state"`
	Title  string         `yaml:"title,omitempty"`    // the terminal's
	Status string         `yaml:"status,omitempty"`   // Observe's
	Detail string         `yaml:"detail,omitempty"`   // a part of the detail
	Draft  *string        `yaml:"draft,omitempty"`    // the text in the input box, which must be visible
	Yes    []string       `yaml:"yes,omitempty,flow"` // the keys for it; none if the dialog must not be answered
	screen string
}

// Replay reads each *.screen file in a folder with the membrane's rules.
func Replay(t T, m membrane.Membrane, dir string) {
	t.Helper()
	reader, err := engine.NewReader(m.Describe())
	files, _ := filepath.Glob(filepath.Join(dir, "*.screen"))
	if err != nil || len(files) == 0 {
		t.Errorf("cannot replay %s: it has %d screens, and the rules' error is %v", dir, len(files), err)
		return
	}
	for _, file := range files {
		capture, err := load(file)
		if err == nil {
			err = capture.check(reader)
		}
		if err != nil {
			t.Errorf("%s: %v", file, err)
		}
	}
}

// Record returns the file for a screen, with a header that says what the Spec's rules make of it today.
func Record(spec membrane.Spec, status, title, styledScreen string) ([]byte, error) {
	reader, err := engine.NewReader(spec)
	if err != nil {
		return nil, err
	}
	screen := engine.ParseScreen(styledScreen)
	reading := reader.Read(engine.Sight{Signal: membrane.Signal{Status: status}, Title: title, Screen: screen})
	capture := Capture{State: reading.State, Title: title, Status: status, Detail: reading.Detail, Yes: reading.Yes}
	if draft, visible := reader.Draft(screen); visible {
		capture.Draft = &draft
	}
	header, err := yaml.Marshal(capture)
	return fmt.Appendf(header, "---\n%s", styledScreen), err
}

func load(file string) (c Capture, err error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return c, err
	}
	header, screen, _ := strings.Cut(strings.ReplaceAll(string(data), "\r\n", "\n"), "\n---\n")
	decoder := yaml.NewDecoder(strings.NewReader(header))
	decoder.KnownFields(true)
	c.screen = screen
	err = decoder.Decode(&c)
	return c, err
}

func (c Capture) check(reader *engine.Reader) error {
	screen := engine.ParseScreen(c.screen)
	reading := reader.Read(engine.Sight{Signal: membrane.Signal{Status: c.Status}, Title: c.Title, Screen: screen})
	switch draft, visible := reader.Draft(screen); {
	case reading.State != c.State:
		return fmt.Errorf("read as %s, not %s", reading.State, c.State)
	case !strings.Contains(reading.Detail, c.Detail):
		return fmt.Errorf("the detail %q lacks %q", reading.Detail, c.Detail)
	case strings.Join(reading.Yes, " ") != strings.Join(c.Yes, " "):
		return fmt.Errorf("the keys for yes are %q, not %q", reading.Yes, c.Yes)
	case c.Draft != nil && (!visible || draft != *c.Draft):
		return fmt.Errorf("the box (visible: %t) holds %q, not %q", visible, draft, *c.Draft)
	}
	return nil
}
