//go:build linux

package acceptance

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/spawn/spawn/internal/testbed"
)

func TestRemoveDeletesNothingInsideAMount(t *testing.T) {
	t.Parallel()
	inNamespaces(t, func(w *testbed.World) {
		r := newRepository(w)
		file := r.Write(r.Path("data", "file"), "precious\n")
		bind := func(point string) {
			testbed.Must(t, os.MkdirAll(point, 0o700))
			testbed.Must(t, syscall.Mount(r.Path("data"), point, "", syscall.MS_BIND, ""))
		}
		point := filepath.Join(r.stopped(), "node_modules", "my data")
		bind(point)
		r.Spawn("rm", "lab").Exits(1, "umount '"+point)
		r.Spawn("rm", "--discard", "lab").Exits(1, "umount '"+point)
		r.launch("--fresh").Exits(1, "umount '"+point)
		testbed.Must(t, syscall.Unmount(point, 0))

		bind(filepath.Join(r.State(), "worktrees", ".trash", "left"))
		r.Spawn("rm", "--discard", "lab").OK("cannot empty", "forgot lab")
		r.requireGone()
		testbed.Equal(t, "the mounted file", r.Read(file), "precious\n")
	})
}
