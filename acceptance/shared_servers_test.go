//go:build linux

package acceptance

import (
	"context"
	"testing"

	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/internal/testbed"
)

// sharing is a World with the script `./job NAME`, which writes its pid to the file NAME and stays.
type sharing struct{ *testbed.World }

func newSharing(t *testing.T) sharing {
	w := world(t)
	w.Provide("perl")
	w.Write("job", "#!/bin/sh\necho $$ >\"$1\"\nexec sleep 600\n")
	w.Write("detach", "#!/bin/sh\nexec perl -MPOSIX -e 'fork and exit; setsid; fork and exit; exec @ARGV' -- \"$@\" </dev/null >/dev/null 2>&1\n")
	return sharing{w}
}

// job waits for one to start, and ends it with the test.
func (s sharing) job(name string) proc.ID {
	s.TB.Helper()
	process, alive := proc.Get(s.Number(s.Await(name)))
	testbed.Equal(s.TB, name+" is alive", alive, true)
	s.TB.Cleanup(func() { _ = (&proc.Family{Head: process.ID}).End(context.Background(), 0, true) })
	return process.ID
}

// launch starts the agent lab, which runs a command and then detaches the job "own".
func (s sharing) launch(command string) {
	s.Launch("lab", "-p", "shell", "--", "sh", "-c", command+"\n./detach ./job own; sleep 600")
	s.Await("own")
}

// expectSpared stops lab, which must end its own job and none of these.
func (s sharing) expectSpared(names ...string) {
	s.TB.Helper()
	own, jobs := s.job("own"), map[string]proc.ID{}
	for _, name := range names {
		jobs[name] = s.job(name)
	}
	s.Spawn("stop", "lab").OK("stopped")
	testbed.Equal(s.TB, "the agent's own detached child is alive", own.Alive(), false)
	for name, job := range jobs {
		testbed.Equal(s.TB, name+" is alive", job.Alive(), true)
	}
}

func TestStopSparesATmuxServerThatTheAgentStarted(t *testing.T) {
	s := newSharing(t)
	t.Cleanup(func() { s.Run("tmux", "-L", "mine", "kill-server") })
	s.launch("tmux -L mine new -d ./job first")
	s.Tmux("-L", "mine", "new", "-d", "./job", "person")
	s.Tmux("-L", "mine", "new", "-d", "env -u TMUX -u TMUX_PANE ./job unmarked")
	s.Tmux("-L", "mine", "new", "-d", "./detach ./job detached; ./job pane")
	s.expectSpared("first", "person", "unmarked", "detached", "pane")

	// That server's jobs still carry the name, which another run now has.
	s.Write("own", "")
	s.launch(":")
	s.Tmux("-L", "mine", "new", "-d", "./detach ./job detached-later; ./job later")
	s.expectSpared("later", "detached-later")
}

func TestStopSparesAScreenThatTheAgentStarted(t *testing.T) {
	s := newSharing(t)
	s.Provide("screen")
	s.Env["SCREENDIR"] = s.In(s.Path("screens")).Dir
	s.launch("screen -dmS mine ./job first")
	s.Await("first")
	s.Run("screen", "-S", "mine", "-X", "screen", "sh", "-c", "./detach ./job detached; ./job person").OK()
	s.expectSpared("first", "person", "detached")
}

func TestStopSparesAnotherProvidersDaemon(t *testing.T) {
	s := newSharing(t)
	s.Write("versions/claude/1.0", "#!/bin/sh\necho $$ >daemon\nCLAUDE_BG_BACKEND=daemon ./detach ./job detached\n./job hosted & wait\n")
	s.launch("./detach versions/claude/1.0 daemon run")
	s.expectSpared("daemon", "hosted", "detached")
}

func TestStopSparesTheDaemonThatAManifestDescribes(t *testing.T) {
	s := newSharing(t)
	s.Write(s.Config("membranes", "acme.yaml"), "binary: acme\ndaemon: {args: [[hub]], markers: [ACME_JOB]}\n")
	s.Write(s.Path("bin", "acme"), `#!/bin/sh
if [ "$1" = hub ]; then echo $$ >daemon; ACME_JOB=1 ./detach ./job detached; ./job hosted & wait; exit; fi
./detach acme hub; ./detach ./job own; sleep 600
`)
	s.Spawn("-n", "lab", "-p", "acme", "--no-wait").OK()
	s.expectSpared("daemon", "hosted", "detached")
}

func TestStopEndsADetachedChildThatHasDroppedItsTmuxVariables(t *testing.T) {
	s := newSharing(t)
	s.launch("unset TMUX TMUX_PANE")
	s.expectSpared()
}
