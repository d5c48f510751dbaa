//go:build unix

package caller

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/environ"
	"github.com/spawn/spawn/internal/notes"
	"github.com/spawn/spawn/internal/proc"
)

func TestOnlyTheLaunchThatStartsTmuxOverSSHIsToldOfALockedKeychain(t *testing.T) {
	security := filepath.Join(t.TempDir(), "security")
	if err := os.WriteFile(security, []byte("#!/bin/sh\nexit $CODE\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	older, younger := proc.ID{PID: 2, Start: 1}, proc.ID{PID: 9, Start: 9}
	for name, c := range map[string]struct {
		env, host string
		server    proc.ID
		told      bool
	}{
		"in an ssh login":  {"CODE=36 SSH_CONNECTION=x", "", younger, true},
		"through --host":   {"CODE=36", "mac", younger, true},
		"unlocked":         {"CODE=0", "mac", younger, false},
		"at the desktop":   {"CODE=36", "", younger, false},
		"a running server": {"CODE=36", "mac", older, false},
		"no server":        {"CODE=36", "mac", proc.ID{}, false},
	} {
		var said string
		ctx := notes.Listen(t.Context(), func(note string) { said += note })
		who := Caller{Env: environ.List(strings.Fields(c.env)), Origin: Origin{Host: c.host}, Lineage: []proc.Info{{ID: proc.ID{PID: 5, Start: 5}}}}
		who.warnOfLockedKeychain(ctx, c.server, security)
		if strings.Contains(said, "security unlock-keychain") != c.told {
			t.Errorf("%s: it said %q", name, said)
		}
	}
}
