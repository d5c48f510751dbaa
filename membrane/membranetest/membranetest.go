// Package membranetest is the conformance suite for membranes, however they are written.
//
//	func TestMembrane(t *testing.T) {
//		membranetest.Run(t, New())
//		membranetest.Replay(t, New(), "testdata")
//	}
//
// `spawn doctor PROVIDER` makes the same checks as Run.
package membranetest

import (
	"os"

	"github.com/spawn/spawn/membrane"
)

// T is the part of [testing.T] that this package uses.
type T interface {
	Helper()
	Errorf(format string, args ...any)
}

// Violation is a rule that a membrane breaks.
type Violation struct {
	Rule    string
	Problem error
}

func (v Violation) String() string { return v.Rule + ": " + v.Problem.Error() }

// Run fails the test for each rule that the membrane breaks.
func Run(t T, m membrane.Membrane) {
	t.Helper()
	for _, violation := range Check(m) {
		t.Errorf("%s", violation)
	}
}

// Rules returns the names of the rules.
func Rules() (names []string) {
	for _, rule := range rules {
		names = append(names, rule.name)
	}
	return names
}

// Check returns the rules that the membrane breaks. It does not run the membrane's CLI.
func Check(m membrane.Membrane) (violations []Violation) {
	dir, err := os.MkdirTemp("", "membranetest")
	if err != nil {
		return []Violation{{"setup", err}}
	}
	defer func() { _ = os.RemoveAll(dir) }()
	s := subject{Membrane: m, spec: m.Describe(), dir: dir}
	for _, rule := range rules {
		if err := rule.check(s); err != nil {
			violations = append(violations, Violation{rule.name, err})
		}
	}
	return violations
}
