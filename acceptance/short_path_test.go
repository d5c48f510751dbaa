//go:build unix

package acceptance

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/testbed"
)

// farHost gives w an ssh that hands its command to a login shell in another World, as sshd does.
// The programs in offPath move to ~/.local/bin there. trips counts the runs of ssh since it was last called.
func farHost(w *testbed.World, shell string, offPath ...string) (far *testbed.World, trips func() int) {
	far = testbed.New(w.TB).StandIns()
	local := far.In(filepath.Join(far.Home, ".local", "bin")).Dir
	for _, program := range offPath {
		testbed.Must(w.TB, os.Rename(far.Path("bin", program), filepath.Join(local, program)))
		w.TB.Cleanup(func() { _ = os.Rename(filepath.Join(local, program), far.Path("bin", program)) }) // for the World's own end
	}
	w.Write(w.Path("bin", "ssh"), fmt.Sprintf("#!/bin/sh\necho >>%s\nwhile [ \"$1\" != -- ]; do shift; done; shift 2\ncd %s\nexec env -i %s %s -c \"$*\"\n",
		w.Path("trips"), far.Dir, strings.Join(far.Environ(), " "), testbed.Need(w.TB, shell)))
	return far, func() int {
		defer func() { _ = os.Remove(w.Path("trips")) }()
		return len(w.Read(w.Path("trips")))
	}
}

func TestAHostFindsSpawnAndTmuxOffItsShortPath(t *testing.T) {
	for _, shell := range []string{"sh", "bash", "zsh", "fish"} {
		t.Run(shell, func(t *testing.T) {
			w := world(t)
			_, trips := farHost(w, shell, "spawn", "tmux")
			input := strings.Repeat("a line of input\n", 20_000)
			filter := w.Feeding(input).Spawn("--host", "far", "-p", "shell", "--", "cat").OK()
			testbed.Equal(t, "the filter got all its input", filter.Stdout == input, true)
			testbed.Equal(t, "stderr", filter.Stderr, "")
			testbed.Equal(t, "round trips at first", trips(), 2)
			w.Spawn("--host", "far", "-n", "lab", "-p", "standin").OK()
			w.Spawn("--host", "far", "send", "lab", "hello").OK("submitted")
			testbed.Equal(t, "round trips for two more requests", trips(), 2)
		})
	}
}

func TestAHostWithSpawnOnItsPathTakesOneRoundTrip(t *testing.T) {
	w := world(t)
	_, trips := farHost(w, "sh", "tmux")
	w.Spawn("--host", "far", "-n", "lab", "-p", "standin").OK()
	w.Spawn("--host", "far", "send", "lab", "hello").OK("submitted")
	testbed.Equal(t, "round trips for two requests", trips(), 2)
}

func TestACommandThatExits127OnAHostRunsOnce(t *testing.T) {
	for _, offPath := range [][]string{nil, {"spawn"}} {
		t.Run(fmt.Sprint(offPath), func(t *testing.T) {
			w := world(t)
			far, _ := farHost(w, "sh", offPath...)
			w.Spawn("--host", "far", "-p", "shell", "--", "sh", "-c", "echo x >>ran; echo spawn: not found; exit 127").Exits(127, "spawn: not found")
			testbed.Equal(t, "runs", far.Read("ran"), "x\n")
		})
	}
}
