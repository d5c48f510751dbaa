//go:build unix

package acceptance

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/testbed"
)

func TestRemoveRefusesHiddenWorkAndDiscardSavesIt(t *testing.T) {
	type work struct {
		script, refusal, saved string
		submodule              bool
	}
	const commit = "echo precious >a; git commit -qam mine; "
	eachRepository(t, map[string]work{
		"skip-worktree":      {script: "git update-index --skip-worktree a; echo precious >>a", refusal: "such as a"},
		"assume-unchanged":   {script: "git update-index --assume-unchanged a; echo precious >>a", refusal: "such as a"},
		"a hidden link":      {script: "git update-index --assume-unchanged link; ln -sf precious link", refusal: "such as link"},
		"untracked, unshown": {script: "git config status.showUntrackedFiles no; echo precious >'new \"\n\\file'", refusal: "uncommitted"},
		"another case":       {script: "git config core.ignoreCase true; echo precious >A", refusal: "uncommitted"},
		"a mode":             {script: "git config core.fileMode false; chmod +x a", refusal: "such as a", saved: "new mode 100755"},
		"a lying fsmonitor": {refusal: "such as a", script: `printf '#!/bin/sh\nprintf "t\\0"' >~/monitor; chmod +x ~/monitor
			git config core.fsmonitor ~/monitor; git status; git status; echo precious >a`},
		"a filter that strips": {refusal: "such as a", script: `git config filter.strip.clean 'sed /precious/d'; echo 'a filter=strip' >.gitattributes
			echo precious >>a; git add .; git commit -qm filter`},
		"hooks and signing": {refusal: "such as a", script: `echo precious >a; git config commit.gpgSign true; git config user.useConfigOnly true
			mkdir ~/hooks; printf '#!/bin/sh\n[ -n "$GIT_ALLOW_PROTOCOL" ]' >~/hooks/reference-transaction; chmod +x ~/hooks/*; git config core.hooksPath ~/hooks`},
		"only staged":           {script: "echo precious >a; git add a; echo one >a", refusal: "such as a"},
		"staged, folder gone":   {script: `echo precious >a; git add a; rm -r "$PWD"`, refusal: "such as a"},
		"left detached":         {script: "git checkout -q --detach; " + commit + "git checkout -q spawn/lab", refusal: "on no branch"},
		"detached, folder gone": {script: "git checkout -q --detach; " + commit + `rm -r "$PWD"`, refusal: "on no branch"},
		"left for an orphan":    {script: "git checkout -q --detach; " + commit + "git switch -q --orphan new", refusal: "on no branch"},
		"a private ref":         {script: "git update-ref refs/worktree/x $(git commit-tree -m precious HEAD^{tree})", refusal: "on no branch", saved: "precious"},
		"an autostash":          {script: "echo precious >a; GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi --autostash HEAD", refusal: "unfinished rebase"},
		"a conflict": {refusal: "unfinished merge", script: "git checkout -q --detach; " + commit +
			"git checkout -q spawn/lab; echo other >a; git commit -qam other; git merge HEAD@{2} || :"},
		"a lock":                      {script: "git worktree lock .", refusal: "a lock", saved: "Save the worktree"},
		"a nested repository":         {script: "git init -q new; cd new; touch a; git add a; " + commit + "git rm -q a; git commit -qm gone", refusal: "such as new"},
		"one in a known folder":       {script: "cd dir; git init -q; echo precious >c; git add c; echo one >c", refusal: "dir/.git"},
		"ignored, with others":        {script: "mkdir node_modules; echo precious >node_modules/x; chmod 500 node_modules; echo two >a", refusal: "such as a"},
		"an empty submodule":          {submodule: true, script: "git submodule -q deinit -f lib; echo precious >lib/new", refusal: "lib/new"},
		"an ignored submodule":        {submodule: true, script: "git config submodule.lib.ignore all; git config diff.ignoreSubmodules all; echo precious >lib/inner/file", refusal: "lib/inner/file"},
		"a submodule's flag":          {submodule: true, script: "cd lib; git update-index --skip-worktree file; echo precious >file", refusal: "lib/file"},
		"a submodule's stashes":       {submodule: true, script: "cd lib; echo precious >file; git stash -q; echo later >file; git stash -q", refusal: "submodule lib"},
		"a submodule's commit":        {submodule: true, script: "cd lib; echo precious >file; git commit -qam mine; cd ..; git commit -qam bump", refusal: "submodule lib"},
		"a nested worktree's commits": {refusal: "such as in", script: "git worktree add -q --detach in; cd in; " + commit + "git checkout -q HEAD~"},
		"a nested worktree's index":   {refusal: "such as in", script: "git worktree add -q --lock -b side in; cd in; echo precious >a; git add a; echo later >a"},
		"a submodule's nested worktree": {submodule: true, refusal: "such as in",
			script: "git -C lib worktree add -q --detach ../in; cd in; echo precious >file; git add file; echo later >file"},
		"a closed submodule's": {submodule: true, script: "cd lib; echo precious >file; git stash -q; cd ..; git submodule -q deinit -f lib", refusal: "submodule lib"},
	}, func(t *testing.T, r repository, c work) {
		if c.submodule {
			r.addSubmodule()
		}
		dir := r.stopped()
		r.sh(dir, c.script)
		before := r.Files(dir)
		r.Spawn("rm", "lab").Exits(1, c.refusal, "spawn rm --discard lab")
		testbed.Equal(t, "the folder after a refusal", r.Files(dir), before)

		if c.saved == "" {
			c.saved = "+precious"
		}
		testbed.Contains(t, r.saved(r.Spawn("rm", "--discard", "lab").OK("forgot lab")), c.saved)
		r.requireGone()
	})
}

func TestRemoveTakesAWorktreeThatGitCanGiveBack(t *testing.T) {
	eachRepository(t, map[string]string{
		"sparse":                 "git sparse-checkout set --no-cone /a",
		"converted line endings": "git config core.autocrlf true; rm a; git checkout -q a",
		"a filter":               "git config filter.f.clean 'sed s/two/one/'; git config filter.f.smudge 'sed s/one/two/'; echo 'a filter=f' >.gitattributes; rm a; git checkout -q a; git add .; git commit -qm f",
		"a flag and no edit":     "git update-index --skip-worktree a; touch a; mkfifo pipe",
		"a folder that is gone":  `rm -r "$PWD"`,
		"a lost link":            "rm .git",
		"a shared stash":         "echo two >a; git stash -q",
	}, func(_ *testing.T, r repository, script string) {
		r.sh(r.stopped(), script)
		r.Spawn("rm", "lab").OK()
		r.requireGone()
	})
}

func TestRemoveSavesCommitsThatWereRewritten(t *testing.T) {
	r := newRepository(world(t))
	r.sh(r.stopped(), "echo precious >a; git commit -qam mine; git reset -q --hard HEAD~")
	testbed.Contains(t, r.saved(r.Spawn("rm", "lab").OK()), "+precious")
	testbed.Omits(t, r.sh(".", "git branch"), "spawn/lab")
}

func TestRemoveIsRefusedWhileAnotherAgentRunsInTheWorktree(t *testing.T) {
	r := newRepository(world(t))
	dir := r.stopped()
	testbed.Must(t, os.Symlink(filepath.Join(dir, "dir"), r.Path("shortcut")))
	guest := r.Launch("guest", "-p", "standin", "--cwd", r.Path("shortcut"))
	r.Spawn("rm", "lab").Exits(1, "guest is running", "spawn stop guest")
	r.Spawn("rm", "--stop", "--discard", "lab").Exits(1, "guest is running")
	r.launch("--fresh").Exits(1, "guest is running")
	r.requireWhole()

	r.Spawn("rm", "guest").Exits(1, "--stop")
	r.Spawn("rm", "--stop", "lab", "guest").OK("forgot lab", "forgot guest")
	testbed.Equal(t, "the guest lives", testbed.Alive(guest.PID), false)
	r.requireGone()
}

func TestRemoveIsRefusedWhileAnAgentWithNoNameRunsInTheWorktree(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux shows another process's folder")
	}
	r := newRepository(world(t))
	dir := r.stopped()
	before := started(r.World)
	r.Tmux("new-session", "-d", "-s", "mine", "-c", dir, "spawn -p claude")
	testbed.Eventually(t, "the agent to start", func() bool { return started(r.World) > before })
	r.Spawn("rm", "--discard", "lab").Exits(1, "claude is running in the worktree")
	r.requireWhole()
}

func TestDiscardMovesAsideWhatGitCannotSave(t *testing.T) {
	eachRepository(t, map[string]string{
		"a repository that is gone": "rm -rf ~/../project/.git",
		"a shallow clone":           `git clone -q . ~/c; git -C ~/c commit -q --allow-empty -m 2; git -C ~/c commit -q --allow-empty -m 3; git clone -q --depth 1 "file://$HOME/c"`,
		"a damaged index":           "echo junk >$(git rev-parse --git-path index)",
		"a name that git refuses":   "mkdir .GIT; echo x >.GIT/x",
	}, func(t *testing.T, r repository, script string) {
		r.sh(r.stopped(), "echo precious >new; "+script)
		r.Spawn("rm", "--discard", "lab").OK("worktrees-kept", "forgot lab")
		testbed.Contains(t, r.Files(filepath.Join(r.State(), "worktrees-kept")), "precious")
		if strings.Contains(script, "rm -rf") {
			r.sh(".", "git init -q; git add .; git commit -qm again")
		}
		r.launch().OK()
		r.requireWhole()
	})
}

// moveProject returns the repository at its new place.
func (r repository) moveProject() repository {
	testbed.Must(r.TB, os.Rename(r.Dir, r.Path("moved")))
	return repository{r.In(r.Path("moved"))}
}

func TestRemoveKeepsTheFolderOfARepositoryThatHasMoved(t *testing.T) {
	r := newRepository(world(t))
	r.sh(r.stopped(), "echo precious >a")
	r = r.moveProject()
	r.Spawn("rm", "lab").OK("kept the folder", "forgot lab")
	r.launch().OK("taking up the earlier worktree")
	testbed.Equal(t, "its edits", r.sh(r.worktree(), "git status --porcelain"), "M a")
}

func TestRemoveFollowsAWorktreeThatWasRepaired(t *testing.T) {
	r := newRepository(world(t))
	r.stopped()
	r = r.moveProject()
	r.sh(".", "git worktree repair")
	r.Spawn("rm", "lab").OK()
	r.requireGone()
}

func TestRemoveBreaksNoLinkedCheckout(t *testing.T) {
	type link struct{ script, checkout string }
	const outside, inside = "~/out", "../worktrees-kept/*/in"
	eachRepository(t, map[string]link{
		"of a submodule":           {"git -C lib worktree add -q --detach ~/out; cd ~/out", outside},
		"of a deeper submodule":    {"git -C lib/inner worktree add -q --detach ~/out; cd ~/out", outside},
		"of a nested repository":   {"git clone -q ~/../lib new; git -C new worktree add -q --detach ~/out; cd ~/out", outside},
		"of a bare repository":     {"git clone -q --bare ~/../lib new; git -C new worktree add -q --detach ~/out; cd ~/out", outside},
		"of another repository":    {`git -C ~/../lib worktree add -q --detach "$PWD/in"; cd in`, inside},
		"in what git cannot save ": {"mkdir .GIT; echo x >.GIT/x; git worktree add -q --detach in; cd in", inside},
	}, func(t *testing.T, r repository, c link) {
		r.addSubmodule()
		r.sh(r.stopped(), c.script+"; echo precious >n; git add n; echo later >n")
		r.Spawn("rm", "lab").Exits(1, "spawn rm --discard lab")
		r.Spawn("rm", "--discard", "lab").OK("worktrees-kept", "forgot lab")
		r.requireGone()
		r.sh(".", "git worktree prune; git -C ../lib worktree prune")
		got := r.sh(filepath.Dir(r.worktree()), "cd "+c.checkout+"; git worktree prune; git show :n; git status --porcelain")
		testbed.Equal(t, "its index", got, "precious\nAM n")
	})
}

func TestRemoveKeepsTheTagsThatOnlyItsSubmoduleHas(t *testing.T) {
	r := newRepository(world(t))
	r.addSubmodule()
	r.sh("lib", "git tag -am shared v1; git tag -am dropped v2")
	dir := r.stopped()
	r.sh("lib", "git tag -d v2")
	r.sh(dir, "git -C lib tag -am precious v3")
	r.Spawn("rm", "lab").Exits(1, "tags that only its submodule lib holds, such as v3")
	r.saved(r.Spawn("rm", "--discard", "lab").OK("-tags"))
	testbed.Equal(t, "the saved tags", r.sh(".", "git for-each-ref --format='%(tag) %(subject)' 'refs/spawn/saved/lab/*-tags/**'"), "v3 precious")

	r.stopped()
	r.Spawn("rm", "lab").OK()
	r.requireGone()
}

func TestDiscardTakesAWorktreeThatRemoveKept(t *testing.T) {
	r := newRepository(world(t))
	r.sh(r.stopped(), "mkdir node_modules; echo precious >node_modules/x")
	r.Spawn("rm", "lab").OK("kept the worktree", "spawn rm --discard lab", "forgot lab")
	testbed.Contains(t, r.saved(r.Spawn("rm", "--stop", "--discard", "lab").OK()), "+precious")
	r.requireGone()
	r.Spawn("rm", "--stop", "--discard", "lab").Exits(4, "no agent is named lab")
}

func TestRemoveFindsTheWorktreeOfADamagedRecord(t *testing.T) {
	r := newRepository(world(t))
	damage := func() { r.Write(filepath.Join(r.State(), "agents", "lab", "record.json"), "{") }
	r.sh(r.stopped(), "echo precious >a")
	damage()
	r.Spawn("rm", "lab").OK(r.worktree(), "spawn/lab", "spawn -n lab --worktree", "forgot lab")
	r.stopped()
	damage()
	testbed.Contains(t, r.saved(r.Spawn("rm", "--discard", "lab").OK("forgot lab")), "+precious")
	r.requireGone()
}
