package cell

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spawn/spawn/membrane"
)

// Auth says whether an agent gets its provider's billing variables.
type Auth string

// The values of auth.
const (
	Inherit      Auth = "inherit"
	Subscription Auth = "subscription"
)

// OnLimit says what follows a turn that hit a usage limit. Unset is Hold.
type OnLimit string

// The values of on_limit.
const (
	Hold     OnLimit = "hold"     // the queue waits for somebody
	Continue OnLimit = "continue" // the agent is told to carry on when the limit resets
)

// Settings are what flags, a cell, a record and config.yaml can each say about a launch.
// An empty field says nothing.
type Settings struct {
	Provider  string        `json:"provider,omitempty"`
	Dir       string        `json:"cwd,omitempty"`
	Model     string        `json:"model,omitempty"`
	Effort    string        `json:"effort,omitempty"`
	Mode      membrane.Mode `json:"mode,omitempty"`
	Sandbox   string        `json:"sandbox,omitempty"`
	Auth      Auth          `json:"auth,omitempty"`
	Args      []string      `json:"args,omitzero"` // empty but not nil after a bare "--"
	NoStarter bool          `json:"no_starter,omitempty"`
	OnLimit   OnLimit       `json:"on_limit,omitempty"`
}

// Or fills what s leaves unsaid from another source.
func (s Settings) Or(other Settings) Settings {
	s.Provider = cmp.Or(s.Provider, other.Provider)
	s.Dir = cmp.Or(s.Dir, other.Dir)
	s.Model = cmp.Or(s.Model, other.Model)
	s.Effort = cmp.Or(s.Effort, other.Effort)
	s.Mode = cmp.Or(s.Mode, other.Mode)
	s.Sandbox = cmp.Or(s.Sandbox, other.Sandbox)
	s.Auth = cmp.Or(s.Auth, other.Auth)
	s.OnLimit = cmp.Or(s.OnLimit, other.OnLimit)
	s.NoStarter = s.NoStarter || other.NoStarter
	if s.Args == nil {
		s.Args = other.Args
	}
	return s
}

// Changes names the flags by which s would change other. It leaves the folder to the caller.
func (s Settings) Changes(other Settings) []string {
	merged := s.Or(other)
	var flags []string
	for _, field := range []struct {
		flag    string
		changed bool
	}{
		{"--provider", merged.Provider != other.Provider},
		{"--model", merged.Model != other.Model},
		{"--effort", merged.Effort != other.Effort},
		{"--mode", merged.Mode != other.Mode},
		{"--auth", merged.Auth != other.Auth},
		{"--no-starter", merged.NoStarter != other.NoStarter},
		{"arguments", !slices.Equal(merged.Args, other.Args)},
	} {
		if field.changed {
			flags = append(flags, field.flag)
		}
	}
	return flags
}

// ParseMode reads a mode, in any letter case.
func ParseMode(word string) (membrane.Mode, error) { return oneOf(word, membrane.Ask, membrane.NoAsk) }

// ParseAuth reads an auth, in any letter case.
func ParseAuth(word string) (Auth, error) { return oneOf(word, Inherit, Subscription) }

func parseOnLimit(word string) (OnLimit, error) { return oneOf(word, Hold, Continue) }

func oneOf[T ~string](word string, a, b T) (T, error) {
	value := T(strings.ToLower(word))
	if value != "" && value != a && value != b {
		return "", fmt.Errorf("%q is neither %s nor %s", word, a, b)
	}
	return value, nil
}

// CheckWord refuses a model or an id that a CLI would read as a flag.
func CheckWord(word string) error {
	if strings.HasPrefix(word, "-") {
		return fmt.Errorf("%q starts with a dash, so the agent would read it as a flag", word)
	}
	return nil
}

// CheckID refuses what cannot be a conversation's id, which goes into arguments and paths.
func CheckID(id string) error {
	if len(id) > 128 || strings.Trim(id, nameLetters) != "" {
		return fmt.Errorf("%q is not a conversation's id", id)
	}
	return CheckWord(id)
}

const nameLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

// CheckName refuses what cannot be an agent's name. tmux would alter any other character.
func CheckName(name string) error {
	if name == "" || len(name) > 64 || name[0] == '-' || name[0] == '_' || strings.Trim(name, nameLetters) != "" {
		return fmt.Errorf("%.80q is not a name: use 1 to 64 of A-Z a-z 0-9 _ -, starting with a letter or digit", name)
	}
	return nil
}
