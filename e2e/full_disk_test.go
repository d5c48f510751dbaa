//go:build e2e && linux

package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/spawn/spawn/internal/testbed"
)

const (
	smallDiskVar  = "SPAWN_TEST_SMALL_DISK"
	smallDiskSize = 1 << 20
)

// onSmallDisk runs the test again in a mount namespace of its own, where spawn's state is on a disk that can be filled.
func onSmallDisk(t *testing.T, test func(w *testbed.World)) {
	t.Parallel()
	if root := os.Getenv(smallDiskVar); root != "" {
		w := testbed.NewIn(t, root)
		w.Env["SPAWN_STATE_DIR"] = w.Path("disk", "state")
		testbed.Must(t, os.Mkdir(w.Path("disk"), 0o700))
		testbed.Must(t, syscall.Mount("tmpfs", w.Path("disk"), "tmpfs", 0, fmt.Sprint("size=", smallDiskSize)))
		test(w)
		return
	}
	unshare := testbed.Need(t, "unshare")
	if out, err := exec.Command(unshare, "--mount", "true").CombinedOutput(); err != nil {
		testbed.Lacks(t, "a mount namespace: %v: %s", err, out)
	}
	inner := exec.Command(unshare, "--mount", os.Args[0], "-test.v", "-test.run=^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$")
	inner.Env = append(os.Environ(), smallDiskVar+"="+testbed.New(t).Root)
	switch out, err := inner.CombinedOutput(); {
	case err == nil && strings.Contains(string(out), "--- SKIP: "+t.Name()):
		t.Skipf("%s", out)
	case err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()):
		t.Fatalf("%v\n%s", err, out)
	}
}

func TestChangeOfConversationOnAFullDiskIsFollowed(t *testing.T) {
	t.Parallel()
	for _, provider := range []string{"claude", "codex", "grok"} {
		t.Run(provider, func(t *testing.T) {
			onSmallDisk(t, func(w *testbed.World) {
				l := newLab(w, provider)
				l.start("lab")
				l.ask("lab", "before")
				record := filepath.Join(l.State(), "agents", "lab", "record.json")
				before := l.Read(record)

				filler := l.Path("disk", "filler")
				if err := os.WriteFile(filler, make([]byte, smallDiskSize), 0o600); !errors.Is(err, syscall.ENOSPC) {
					t.Fatalf("the disk did not fill: %v", err)
				}
				l.clearAfter("before")
				l.say("lab", "after")
				l.KillServer()
				testbed.Equal(t, "the record, which could not be written", l.Read(record), before)

				testbed.Must(t, os.Remove(filler))
				l.Spawn("restore").OK()
				testbed.Equal(t, "prompts", l.ask("lab", "restored"), []string{"after", "restored"})
			})
		})
	}
}
