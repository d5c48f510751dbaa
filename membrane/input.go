package membrane

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// Input describes the box that a person types prompts into.
type Input struct {
	// Box is a regular expression whose last match on the screen is the box, and
	// whose first group is the text in it. Dim and italic hints read as spaces.
	Box string `json:"box,omitempty" yaml:"box"`
	// SettleMS is how many milliseconds Enter must follow a paste by, for a CLI that would take it as part of it.
	SettleMS int `json:"settle_ms,omitempty" yaml:"settle_ms"`
	// Queues declares that the CLI takes a prompt in mid-turn, and that a paste
	// followed by Enter cannot answer a dialog. send --steer needs it.
	Queues bool `json:"queues,omitempty" yaml:"queues"`
	// Immediate declares that no idle rule matches from the moment that a prompt leaves the box until its turn
	// is over, as in a REPL. A turn that was too short to be seen then counts as done.
	Immediate bool `json:"immediate,omitempty" yaml:"immediate"`
	// Signs says what to do with a prompt, a first one too, that starts with a character on which the CLI would act.
	Signs map[string]Remedy `json:"signs,omitempty" yaml:"signs"`
	// Reserved lists whole prompts on which the CLI would act, whatever their case and the space around them, such as "exit". They are refused.
	Reserved []string `json:"reserved,omitempty" yaml:"reserved"`
	// Interrupt holds the keys, by tmux's names, that end a running turn. send --interrupt needs them.
	Interrupt []string `json:"interrupt,omitempty" yaml:"interrupt"`
	// Clear holds the keys that empty the box. spawn presses them only over text that it put there itself.
	Clear []string `json:"clear,omitempty" yaml:"clear"`
	// MaxBytes is the size of the longest paste that the CLI takes as text, if it has a limit. A longer one is refused.
	MaxBytes int `json:"max_bytes,omitempty" yaml:"max_bytes"`
	// Folded is a regular expression for what the box shows in place of a long paste.
	Folded string `json:"folded,omitempty" yaml:"folded"`
}

// Remedy keeps a prompt from acting.
type Remedy string

// The remedies.
const (
	LeadWithSpace Remedy = "space"
	Refuse        Remedy = "refuse" // it acts even after a space
)

// Guard returns a prompt that the CLI will read as text, or says why there is none.
func (i Input) Guard(prompt string) (string, error) {
	bare := strings.TrimSpace(prompt)
	first, _ := utf8.DecodeRuneInString(bare)
	switch remedy := i.Signs[string(first)]; {
	case slices.ContainsFunc(i.Reserved, func(word string) bool { return strings.EqualFold(word, bare) }):
		return "", fmt.Errorf("the agent would act on %q, and not read it; add a word to it", bare)
	case remedy == Refuse:
		return "", fmt.Errorf("the agent would act on text that starts with %c, and not read it; start with a word", first)
	case remedy == LeadWithSpace && !strings.HasPrefix(prompt, " "):
		return " " + prompt, nil
	}
	return prompt, nil
}
