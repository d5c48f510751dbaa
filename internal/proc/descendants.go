package proc

import (
	"os"
	"slices"
)

// Descendants returns all that are alive, the nearest first.
func (id ID) Descendants() []Info {
	processes, _ := all() // a caller that cannot list them sees none
	t := newTable(processes, os.Getpid(), func(Info) []string { return nil }, nil)
	if _, alive := t.find(id); !alive {
		return nil
	}
	found := slices.Clone(t.children[id.PID])
	// A scan takes time, in which reused pids could make a loop.
	for i := 0; i < len(found) && len(found) < len(processes); i++ {
		found = append(found, t.children[found[i].PID]...)
	}
	return found
}
