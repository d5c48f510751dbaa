//go:build unix

package acceptance

import (
	"path/filepath"
	"testing"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/testbed"
)

func TestWorktreesLetAgentsCommitSideBySideAndLoseNoWork(t *testing.T) {
	w := world(t).With("GIT_CONFIG_NOSYSTEM=1")
	w.Provide("git")
	git := func(dir string, args ...string) string {
		t.Helper()
		return w.Run("git", append([]string{"-C", dir}, args...)...).OK().Stdout
	}
	w.Spawn("-n", "a", "-p", "standin", "--worktree").Exits(2, "needs a git repository")
	w.Write(filepath.Join(w.Home, ".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n")
	w.Write("sub/file", "x")
	w.Write(".gitignore", "*.log\n")
	git(".", "init", "-q")
	git(".", "add", ".")
	git(".", "commit", "-qm", "first")
	planned := dryRun(w, "-n", "a", "-p", "standin", "--worktree").Dir
	testbed.Omits(t, git(".", "branch"), "spawn/a")

	names, dirs := []string{"a", "b", "c", "d"}, map[string]string{}
	for i, r := range together(w, len(names), func(i int) []string { return []string{"--json", "-n", names[i], "-p", "standin", "--worktree"} }) {
		dirs[names[i]] = testbed.Decode[agent.Status](r.OK()).Dir
	}
	testbed.Equal(t, "as planned", dirs["a"], planned)
	for _, name := range []string{"a", "b"} {
		w.Spawn("send", name, "run echo >"+name+"; git add .; git commit -m by-"+name, "--wait").OK()
		testbed.Equal(t, "its branch", git(".", "log", "--format=%s", "spawn/"+name), "by-"+name+"\nfirst\n")
	}
	testbed.Equal(t, "the project's folder", git(".", "status", "--porcelain", "--ignored"), "")
	w.Spawn("restart", "a").OK()
	testbed.Equal(t, "after a restart", w.Status("a").Dir, dirs["a"])
	testbed.Equal(t, "another instance", dryRun(w, "a", "--new-instance").Dir, dirs["a"]+"-2")
	testbed.Equal(t, "from a subfolder", filepath.Base(w.In("sub").Launch("e", "-p", "standin", "--worktree").Dir), "sub")

	w.Write(filepath.Join(dirs["b"], "unsaved"), "work\n")
	w.Write(filepath.Join(dirs["c"], "notes.log"), "work\n")
	git(dirs["d"], "checkout", "-q", "--detach")
	git(dirs["d"], "commit", "-qm", "stray", "--allow-empty")
	w.Spawn("stop", "--all").OK()
	w.Spawn("rm", "b").Exits(1, "uncommitted work", "unsaved")
	w.Spawn("rm", "d").Exits(1, "on no branch")
	w.Spawn("rm", "a", "c", "e").OK("kept the branch spawn/a", "notes.log")
	testbed.Equal(t, "what was not committed", w.Read(filepath.Join(dirs["b"], "unsaved"))+w.Read(filepath.Join(dirs["c"], "notes.log")), "work\nwork\n")
	testbed.Omits(t, git(".", "worktree", "list"), "spawn/a", "spawn/e")
	testbed.Equal(t, "the kept branch is taken up again", w.Read(filepath.Join(w.Launch("a", "-p", "standin", "--worktree").Dir, "a")), "\n")
}
