//go:build unix

package acceptance

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/spawn/spawn/internal/testbed"
)

// holdCheckout makes the next checkout stop at the file b for good. It then writes its pid to the file that is returned.
func (r repository) holdCheckout() (held string) {
	held = r.Path("held")
	filter := r.Write(r.Path("filter"), fmt.Sprintf("#!/bin/sh\n[ -e %s ] && exec cat\necho $$ >%[1]s\nexec sleep 600\n", held))
	r.sh(".", "echo 'b filter=hold' >.git/info/attributes; git config filter.hold.smudge "+filter)
	return held
}

// killLaunch kills a launch once it has written to a file, with its git or without.
func (r repository) killLaunch(held string, withGit bool) (holder int) {
	r.TB.Helper()
	launch := r.Command("spawn", "-n", "lab", "-p", "standin", "--worktree")
	launch.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	testbed.Must(r.TB, launch.Start())
	holder = r.Number(r.Await(held))
	r.TB.Cleanup(func() {
		if group, err := syscall.Getpgid(holder); err == nil && group == launch.Process.Pid {
			_ = syscall.Kill(-group, syscall.SIGKILL)
		}
	})
	victim := launch.Process.Pid
	if withGit {
		victim = -victim
	}
	testbed.Must(r.TB, syscall.Kill(victim, syscall.SIGKILL))
	_ = launch.Wait() // it reports the signal
	return holder
}

func TestALaunchKilledInMidCheckoutIsMadeWhole(t *testing.T) {
	eachRepository(t, map[string]bool{"with its git": true, "alone": false}, func(t *testing.T, r repository, withGit bool) {
		holder := r.killLaunch(r.holdCheckout(), withGit)
		testbed.Omits(t, r.launch().OK().Stderr, "saved", "moved")
		r.requireWhole()
		testbed.Equal(t, "the first checkout goes on", testbed.Alive(holder), false)
	})
}

func TestAWorktreeThatTheReleasedVersionLeftHalfMadeIsMadeWhole(t *testing.T) {
	r := newRepository(releasedWorld(t))
	r.killLaunch(r.holdCheckout(), true)
	upgrade(r.World)
	r.launch().OK()
	r.requireWhole()
}

func TestWhatWasWrittenInAHalfMadeWorktreeIsSaved(t *testing.T) {
	r := newRepository(world(t))
	r.killLaunch(r.holdCheckout(), true)
	r.Write(filepath.Join(r.worktree(), "new"), "precious\n")
	testbed.Contains(t, r.saved(r.launch().OK()), "+precious")
	r.requireWhole()
}

func TestAFailingCheckoutHookLeavesNoWorktree(t *testing.T) {
	r := newRepository(world(t))
	r.Write(".git/hooks/post-checkout", "#!/bin/sh\nrm dir/c; echo no network >&2; exit 1\n")
	for range 2 {
		r.launch().Exits(1, "no network", "post-checkout")
		r.requireGone()
	}
	r.Write(".git/hooks/post-checkout", "#!/bin/sh\npwd >~/hooked\n")
	r.launch().OK()
	r.requireWhole()
	testbed.Equal(t, "where the hook ran", r.Read(filepath.Join(r.Home, "hooked")), r.worktree()+"\n")
}

func TestARemovalKilledInMidDeleteLeavesNoPartOfAWorktree(t *testing.T) {
	r := newRepository(world(t))
	const files = 3000
	r.sh(".", fmt.Sprintf("mkdir many; i=0; while [ $i -lt %d ]; do : >many/$i; i=$((i+1)); done; git add .; git commit -qm many", files))
	many := filepath.Join(r.stopped(), "many")
	rm := r.Command("spawn", "rm", "lab")
	testbed.Must(t, rm.Start())
	var left []os.DirEntry
	for left, _ = os.ReadDir(many); len(left) == files && testbed.Alive(rm.Process.Pid); {
		left, _ = os.ReadDir(many)
	}
	_ = rm.Process.Kill() // it may have finished
	_ = rm.Wait()
	r.requireAbsent()
	r.launch().OK()
	r.requireWhole()
	testbed.Omits(t, r.Files(filepath.Join(r.State(), "worktrees")), ".trash")
}

func TestDeletedFilesAreEditsAndStayDeleted(t *testing.T) {
	r := newRepository(world(t))
	r.sh(r.stopped(), "rm -r b dir link; echo two >a")
	before := r.Files(r.worktree())
	r.launch().OK()
	r.Spawn("restart", "--fresh", "lab").OK()
	testbed.Equal(t, "the worktree", r.Files(r.worktree()), before)
}

func TestSubmodulesAreCheckedOutFromTheProjectAndRemoved(t *testing.T) {
	r := newRepository(world(t))
	r.addSubmodule()
	r.sh(".", "cd lib; git checkout -q --detach; echo unpushed >file; git commit -qam unpushed; cd ..; git commit -qam bump; rm -rf ../lib ../inner")
	config := r.Read(".git/config")
	dir := r.stopped()
	testbed.Equal(t, "their files", r.sh(dir, "cat lib/file lib/inner/file"), "unpushed\ninner")
	testbed.Equal(t, "where it pushes", r.sh(dir, "git -C lib remote get-url origin"), r.Path("lib"))
	r.requireWhole()
	testbed.Omits(t, r.Spawn("rm", "lab").OK().Stderr, "saved", "kept")
	r.requireGone()
	testbed.Equal(t, "the project", r.sh(".", "git status --porcelain; git -C lib status --porcelain")+r.Read(".git/config"), config)
}

func TestASubmoduleThatTheProjectLacksIsFetchedIfItCanBe(t *testing.T) {
	r := newRepository(world(t))
	r.addSubmodule()
	r.sh(".", "git submodule -q deinit -f lib")
	r.launch().OK("the submodule lib is empty")
	r.Spawn("rm", "--stop", "lab").OK()
	r.sh(".", "git config --global protocol.file.allow always")
	testbed.Equal(t, "its files", r.sh(r.stopped(), "cat lib/file lib/inner/file"), "lib\ninner")
	testbed.Omits(t, r.Read(".git/config"), "submodule")
}

func TestFreshStartsFromHEADAndKeepsEarlierWork(t *testing.T) {
	type earlier struct {
		script string
		forget bool
	}
	eachRepository(t, map[string]earlier{
		"ignored files":      {script: "mkdir node_modules; echo precious >node_modules/x", forget: true},
		"an unmerged branch": {script: "echo precious >a; git commit -qam mine", forget: true},
		"edits, on record":   {script: "echo precious >a"},
	}, func(t *testing.T, r repository, c earlier) {
		r.sh(r.stopped(), c.script)
		if c.forget {
			r.Spawn("rm", "lab").OK("kept")
			r.launch("--dry-run").OK("taking up the earlier", "--fresh")
		}
		head := r.sh(".", "git commit -q --allow-empty -m today; git rev-parse HEAD")
		before := r.Files(r.worktree())
		r.launch("--fresh", "--dry-run").OK()
		testbed.Equal(t, "after a dry run", r.Files(r.worktree()), before)

		testbed.Contains(t, r.saved(r.launch("--fresh").OK()), "+precious")
		testbed.Equal(t, "where it starts", r.sh(r.worktree(), "git rev-parse HEAD; git branch --show-current"), head+"\nspawn/lab")
		r.requireWhole()
	})
}

func TestFreshMovesAsideAnotherRepositorysWorktree(t *testing.T) {
	eachRepository(t, map[string]string{"a clone": "git clone -q . ../other", "a copy": "cp -R . ../other"}, func(t *testing.T, r repository, script string) {
		r.Provide("cp")
		r.sh(r.stopped(), "mkdir node_modules; echo precious >node_modules/x")
		r.Spawn("rm", "lab").OK("kept")
		r.sh(".", script)
		other := repository{r.In(r.Path("other"))}
		other.launch().Exits(1, "in the way", "--fresh")
		other.launch("--fresh").OK("worktrees-kept")
		other.requireWhole()
		testbed.Equal(t, "the kept worktree", r.sh(r.State(), "cd worktrees-kept/*; git status --porcelain; cat node_modules/x"), "precious")
		testbed.Contains(t, r.sh(".", "git worktree list"), "worktrees-kept")
	})
}

func TestRestartFollowsARepositoryThatHasMoved(t *testing.T) {
	r := newRepository(world(t))
	r.addSubmodule()
	before := r.Launch("lab", "-p", "standin", "--worktree")
	r.sh(before.Dir, "echo precious >a")
	r.sh(".", "git clone -q . ../clone")
	r = r.moveProject()
	r.Spawn("restart", "lab").Exits(2, "--cwd")
	r.Spawn("restart", "lab", "--cwd", r.Path("clone")).Exits(2, "has a worktree of")
	testbed.Equal(t, "the process after the refusals", r.Status("lab").PID, before.PID)

	r.Spawn("restart", "lab", "--cwd", r.Dir).OK()
	testbed.Equal(t, "its folder", r.Status("lab").Dir, before.Dir)
	testbed.Equal(t, "its edits", r.sh(before.Dir, "git status --porcelain; git -C lib/inner status --porcelain"), "M a")
	testbed.Contains(t, r.saved(r.Spawn("rm", "--stop", "--discard", "lab").OK()), "+precious")
	r.requireGone()
}
