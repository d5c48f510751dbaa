package proc

import (
	"slices"
	"strings"
)

// environment is the NAME=value entries that a process began with. It is empty where the system does not show them.
type environment []string

// HasEnv reports whether the process began with all of these NAME=value entries.
// It is false for no entries, and where the system does not show environments, as on Windows.
func (i Info) HasEnv(entries []string) bool { return i.environ().hasAll(entries) }

func (e environment) hasAll(entries []string) bool {
	for _, entry := range entries {
		if !slices.Contains(e, entry) {
			return false
		}
	}
	return len(entries) > 0
}

func (e environment) get(name string) string {
	for _, entry := range e {
		if key, value, _ := strings.Cut(entry, "="); key == name {
			return value
		}
	}
	return ""
}
