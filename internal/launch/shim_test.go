package launch

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// The shims in testdata are what npm's cmd-shim writes.
func TestShimIsPassedForWhatItRuns(t *testing.T) {
	dir, _ := filepath.Abs("testdata")
	tools := t.TempDir()
	node, batch := filepath.Join(tools, "node.exe"), filepath.Join(tools, "other.BAT")
	if err := errors.Join(os.WriteFile(node, nil, 0o700), os.WriteFile(batch, []byte("@other %*"), 0o700)); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		shim, arg string
		want      []string
	}{
		{filepath.Join(dir, "node.cmd"), "a&b", []string{node, filepath.Join(dir, "node_modules", "cli", "cli.js"), "a&b"}},
		{filepath.Join(dir, "exe.cmd"), "a&b", []string{filepath.Join(dir, "node_modules", "cli", "claude.exe"), "a&b"}},
		{batch, "plain words", []string{batch, "plain words"}},
		{batch, "a&b", []string{""}},
		{batch, "%PATH%", []string{""}},
	} {
		binary, args, err := pastShim(c.shim, []string{c.arg}, tools)
		if got := append([]string{binary}, args...); !slices.Equal(got, c.want) || (err != nil) != (binary == "") {
			t.Errorf("%s %s: got %q (%v)", c.shim, c.arg, got, err)
		}
	}
}
