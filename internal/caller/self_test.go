//go:build unix

package caller

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestSelfIsTheLinkThatAnUpgradeKeeps(t *testing.T) {
	root := t.TempDir()
	in := func(path string) string { return filepath.Join(root, path) }
	for _, dir := range []string{"v1", "bin", "other"} {
		if err := os.Mkdir(in(dir), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	self := in("v1/spawn")
	if err := errors.Join(os.WriteFile(self, nil, 0o700), os.WriteFile(in("other/spawn"), nil, 0o700), os.Symlink(self, in("bin/spawn")), os.Symlink("v1", in("current"))); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ invokedAs, path, want string }{
		{"spawn", "bin", "bin/spawn"},
		{"spawn", "current", "current/spawn"},
		{"./bin/spawn", "other", "bin/spawn"},
		{self, "bin", "bin/spawn"},
		{self, "other", "v1/spawn"},
		{"misnamed", "bin", "v1/spawn"},
	} {
		if got := stablePath(self, c.invokedAs, root, []string{"PATH=" + in(c.path)}); got != in(c.want) {
			t.Errorf("%s with %s on PATH: got %s, want %s", c.invokedAs, c.path, got, c.want)
		}
	}
}
