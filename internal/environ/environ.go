// Package environ is an environment as a value, so that nothing need read the process's own.
package environ

import (
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// List holds NAME=value entries. Its methods never change it.
type List []string

// Split returns an entry's name and value. On Windows a name may start with "=".
func Split(entry string) (name, value string) {
	first := min(1, len(entry))
	rest, value, _ := strings.Cut(entry[first:], "=")
	return entry[:first+len(rest)], value
}

// Match reports whether a variable's name fits one of these patterns, in which "*" is a wildcard.
func Match(patterns []string, name string) bool {
	name = fold(name)
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if !strings.Contains(pattern, "*") {
			return pattern == name
		}
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

// SameName reports whether this system takes two names for one variable.
func SameName(a, b string) bool { return fold(a) == fold(b) }

// Get returns a variable's value, or "".
func (l List) Get(name string) string {
	for _, entry := range l {
		if known, value := Split(entry); SameName(known, name) {
			return value
		}
	}
	return ""
}

// Names returns, in order, the variables that fit the patterns and are not empty.
func (l List) Names(patterns []string) []string {
	var names []string
	for _, entry := range l {
		if name, value := Split(entry); value != "" && Match(patterns, name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// MissingFrom returns the names that the list has and another lacks.
func (l List) MissingFrom(other List) []string {
	present := make(map[string]bool, len(other))
	for _, entry := range other {
		name, _ := Split(entry)
		present[fold(name)] = true
	}
	var missing []string
	for _, entry := range l {
		if name, _ := Split(entry); !present[fold(name)] {
			missing = append(missing, name)
		}
	}
	return missing
}

// Without returns the list less the variables that fit the patterns.
func (l List) Without(patterns ...string) List {
	return l.filter(func(name string) bool { return !Match(patterns, name) })
}

// With returns the list with these entries in place of any of the same names.
func (l List) With(entries ...string) List {
	latest := make(map[string]int, len(entries))
	for i, entry := range entries {
		name, _ := Split(entry)
		latest[fold(name)] = i
	}
	merged := l.filter(func(name string) bool {
		_, replaced := latest[fold(name)]
		return !replaced
	})
	for i, entry := range entries {
		if name, _ := Split(entry); latest[fold(name)] == i {
			merged = append(merged, entry)
		}
	}
	return merged
}

// Basic returns the part that holds no agent's keys: home, path, shell, locale, display and XDG.
func (l List) Basic() List {
	return l.filter(func(name string) bool { return Match(basics, name) })
}

// filter never returns nil, which os/exec would take for the process's own environment.
func (l List) filter(keep func(name string) bool) List {
	kept := make(List, 0, len(l))
	for _, entry := range l {
		if name, _ := Split(entry); keep(name) {
			kept = append(kept, entry)
		}
	}
	return kept
}

// Path returns the folders in PATH.
func (l List) Path() []string { return filepath.SplitList(l.Get("PATH")) }

// Find returns the path of a program on PATH, or "".
func (l List) Find(program string) string { return Executable(program, l.Path()...) }

// Executable returns the first program of that name in these folders, or "".
// It skips relative ones, so that a project's folder cannot supply a program.
func Executable(name string, dirs ...string) string {
	for _, dir := range dirs {
		if !filepath.IsAbs(dir) {
			continue
		}
		if found, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return found
		}
	}
	return ""
}
