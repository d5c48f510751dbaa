// Package pane makes spawn the first process of a pane or a tab: `spawn _pane ADDRESS`.
//
// It does so in an init, which Go runs as soon as its few imports are ready. From main it
// would first wait for gRPC's and the rest, which is a fifth of the time that a launch takes.
package pane

import (
	"errors"
	"os"

	"github.com/spawn/spawn/internal/handoff/receiver"
)

func init() {
	if len(os.Args) < 3 || os.Args[1] != receiver.Verb {
		return
	}
	err := receiver.Receive(os.Args[2])
	code, exited := errors.AsType[receiver.Exit](err)
	if !exited {
		_, _ = os.Stderr.WriteString("spawn: " + err.Error() + "\n")
		code = 1
	}
	os.Exit(int(code))
}
