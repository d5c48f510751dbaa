package membrane

// Loosener is one way to skip or loosen a CLI's questions.
type Loosener struct {
	// Flags are its spellings, such as --yolo and -y. One dash for two, letter case,
	// camelCase, "=value", an attached value and a cluster of letters are all caught.
	Flags []string `json:"flags,omitempty" yaml:"flags"`
	// Env names variables that do the same, if a cell sets them.
	Env []string `json:"env,omitempty" yaml:"env"`
	// Value, for a flag that takes one, is a regular expression for the values that loosen.
	Value string `json:"value,omitempty" yaml:"value"`
	// Except is one for the values that do not.
	Except string `json:"except,omitempty" yaml:"except"`
	// Full marks a spelling of mode no-ask itself.
	Full bool `json:"full,omitempty" yaml:"full"`
	// Undone matches the last lines of the screen, or the transcript's last Switched
	// event, once a person has taken this back.
	Undone string `json:"undone,omitempty" yaml:"undone"`
}
