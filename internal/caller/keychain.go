package caller

import (
	"context"
	"errors"
	"os/exec"
	"time"

	"github.com/spawn/spawn/internal/child"
	"github.com/spawn/spawn/internal/notes"
	"github.com/spawn/spawn/internal/proc"
)

// WarnOfLockedKeychain tells a caller that has just started this tmux server, over ssh on macOS, if the login
// keychain is locked. The server stays in the caller's security session, so it is locked for every later agent too.
func (c Caller) WarnOfLockedKeychain(ctx context.Context, server proc.ID) {
	c.warnOfLockedKeychain(ctx, server, securityTool)
}

func (c Caller) warnOfLockedKeychain(ctx context.Context, server proc.ID, security string) {
	overSSH := func() bool { return c.Origin.Host != "" || c.Env.Get("SSH_CONNECTION") != "" }
	startedHere := server.PID != 0 && server.Start >= c.Process().Start
	if security == "" || !startedHere || !overSSH() {
		return
	}
	const interactionNotAllowed = 36 // the low byte of errSecInteractionNotAllowed, -25308
	limited, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	_, err := child.Command{Path: security, Args: []string{"show-keychain-info"}, Env: c.Env}.Run(limited)
	var exit *exec.ExitError
	if errors.As(err, &exit) && exit.ExitCode() == interactionNotAllowed {
		notes.Tell(ctx, "tmux was started over ssh, where the keychain is locked, so a CLI that keeps its login there is not logged in; "+
			"run `security unlock-keychain` in a new window of that tmux, and then `spawn restart` the agent")
	}
}
