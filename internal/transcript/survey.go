package transcript

import (
	"regexp"

	"github.com/spawn/spawn/membrane"
)

// Messages is what a transcript holds, by a store's patterns.
type Messages struct {
	Standing bool // some message has not been taken back
	Rewound  bool // some message has
}

// Survey reads a whole transcript, since its last line could take back its first.
func Survey(path string, store membrane.Store) (Messages, error) {
	message, err := regexp.Compile(store.Message)
	if err != nil {
		return Messages{}, err
	}
	rewind, err := regexp.Compile(store.Rewind)
	if err != nil {
		return Messages{}, err
	}
	var found Messages
	var first string // the id of the first message that stands
	for line, err := range membrane.Lines(path) {
		if err != nil {
			return Messages{}, err
		}
		if match := rewind.FindSubmatch(line); match != nil {
			found.Rewound = true
			found.Standing = found.Standing && string(match[1]) != first
		} else if match := message.FindSubmatch(line); match != nil && !found.Standing {
			found.Standing, first = true, string(match[1])
		}
	}
	return found, nil
}
