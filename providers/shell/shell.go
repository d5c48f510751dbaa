// Package shell is the membrane that runs any command, else the user's shell,
// so that a machine with no agent can try spawn.
package shell

import (
	"cmp"

	"github.com/spawn/spawn/membrane"
)

// Shell has no state rules and no conversation.
type Shell struct{ membrane.Base }

// New returns the membrane. userShell is what runs when no command is given; it may be empty.
func New(userShell string) Shell {
	return Shell{membrane.Base{Spec: membrane.Spec{
		Name:    "shell",
		Binary:  cmp.Or(userShell, "sh"),
		Install: "check the command after --, or $SHELL",
		Shell:   true,
	}}}
}

// Plan runs the user's arguments as the command.
func (s Shell) Plan(r membrane.Request) (membrane.Plan, error) {
	plan, err := s.Base.Plan(r)
	if err == nil && len(plan.Args) > 0 {
		plan.Binary, plan.Args = plan.Args[0], plan.Args[1:]
	}
	return plan, err
}
