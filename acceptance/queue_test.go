//go:build unix

package acceptance

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/ledger"
	"github.com/spawn/spawn/internal/ops"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/testbed"
	"github.com/spawn/spawn/membrane"
)

// turnWorld is a world whose claude keeps a transcript, with these agents launched.
func turnWorld(t *testing.T, names ...string) *testbed.World {
	t.Helper()
	w := world(t)
	w.Env["STANDIN_TRANSCRIPT"] = "1"
	for _, name := range names {
		w.Launch(name, "-p", "claude")
	}
	return w
}

// busy gives an agent a turn that lasts until release is called.
func busy(w *testbed.World, name string) (release func()) {
	w.TB.Helper()
	gate := name + ".gate"
	_ = os.Remove(w.Path("project", gate))
	w.Spawn("send", name, "hold "+gate).OK("submitted")
	return func() { w.Write(gate, "") }
}

func awaitQueued(w *testbed.World, count int) {
	w.TB.Helper()
	testbed.Eventually(w.TB, fmt.Sprint(count, " to be queued"), func() bool { return w.Status("lab").Queued == count })
}

// background starts spawn, and returns its command.
func background(w *testbed.World, args ...string) *exec.Cmd {
	w.TB.Helper()
	cmd := w.Command("spawn", args...)
	testbed.Must(w.TB, cmd.Start())
	return cmd
}

// meanwhile runs spawn, and returns the function that waits for its result.
func meanwhile(w *testbed.World, args ...string) func() testbed.Result {
	done := make(chan testbed.Result, 1)
	go func() { done <- w.Spawn(args...) }()
	return func() testbed.Result { return <-done }
}

func TestAQueueIsListedAndChanged(t *testing.T) {
	w := turnWorld(t, "lab")
	release := busy(w, "lab")
	for i, prompt := range []string{"one", "two\nlines", "three"} {
		receipt := testbed.Decode[ops.Receipt](w.Spawn("send", "lab", prompt, "--json").OK())
		testbed.Equal(t, "receipt", fmt.Sprint(receipt.Result, " ", receipt.Turn.ID, " ", receipt.Turn.By), fmt.Sprint("queued ", i+2, " script"))
	}
	w.Spawn("queue", "lab").OK("2     script  one", "3     script  two lines")
	w.Spawn("queue", "lab", "--drop", "3").OK()
	w.Spawn("queue", "lab", "--drop", "3").Exits(1, "not in lab's queue")
	w.Spawn("queue", "lab", "--drop", "x").Exits(2, "number")
	w.Spawn("queue", "lab", "--clear", "--resume").Exits(2, "not both")
	w.Spawn("wait", "lab", "--turn", "3").Exits(1, "turn 3 was dropped")
	w.Spawn("wait", "lab", "--turn", "9").Exits(2, "no turn 9")
	w.Spawn("read", "lab", "--turn", "4").Exits(1, "is queued")
	w.Spawn("read", "lab", "--reply").Exits(1, "is running")
	release()
	w.Spawn("wait", "lab", "--turn", "4").OK("turn 4 is done")
	w.Spawn("read", "lab", "--turn", "2").OK("re: one")
	testbed.Equal(t, "prompts", w.Prompts(w.Status("lab").PID), []string{"hold lab.gate", "one", "three"})

	busy(w, "lab")
	w.Spawn("send", "lab", "cleared").OK("queued")
	testbed.Equal(t, "the queue", w.Spawn("queue", "lab", "--clear", "--json").OK().Stdout, "[]\n")
	w.Spawn("send", "lab", "removed with it").OK("queued")
	w.Spawn("rm", "lab", "--stop").OK()
	testbed.Equal(t, "fates", w.Fates("lab"), []string{"3 dropped", "1 done", "2 done", "4 done", "6 dropped", "5 interrupted", "7 dropped"})
}

func TestAHeldQueueGoesOnOnceADirectSendIsDone(t *testing.T) {
	w := turnWorld(t, "lab")
	release := busy(w, "lab")
	w.Spawn("send", "lab", "fail no such model").OK("queued")
	w.Spawn("send", "lab", "behind").OK("queued")
	waiter := meanwhile(w, "send", "lab", "waited for", "--wait", "--json")
	awaitQueued(w, 3)
	release()
	failure := waiter().Exits(1, "held", "no such model").Failure()
	testbed.Equal(t, "the waiter's prompt", fmt.Sprint(*failure.Delivered, " ", failure.Turn.Outcome), "false dropped")
	w.Spawn("wait", "lab").Exits(1, "turn 2 failed: no such model", "--resume")
	w.Spawn("ls").OK("held")
	w.Spawn("send", "lab", "at the back", "--queue").OK("queued", "held")
	testbed.Eventually(t, "the watcher to leave", func() bool { return w.Watcher() == 0 })

	w.Spawn("send", "lab", "fail again", "--wait").Exits(1)
	testbed.Equal(t, "still queued", w.Status("lab").Queued, 2)
	w.Spawn("send", "lab", "/clear", "--command").OK("submitted")
	w.Spawn("send", "lab", "mended").OK()
	w.Spawn("wait", "lab").OK()
	testbed.Equal(t, "prompts", w.Prompts(w.Status("lab").PID)[1:], []string{"fail no such model", "fail again", "/clear", "mended", "behind", "at the back"})
}

func TestASenderThatGivesUpWithdrawsItsPrompt(t *testing.T) {
	w := turnWorld(t, "lab")
	release := busy(w, "lab")
	testbed.Equal(t, "delivered", *w.Spawn("send", "lab", "timed out", "--timeout", "50ms", "--json").Exits(124).Failure().Delivered, false)
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		sender := background(w, "send", "lab", "given up", "--wait")
		awaitQueued(w, 1)
		testbed.Must(t, sender.Process.Signal(signal))
		_ = sender.Wait()
		awaitQueued(w, 0)
	}
	patient := meanwhile(w, "send", "lab", "in time", "--timeout", "1m")
	awaitQueued(w, 1)
	release()
	patient().OK("submitted")
	testbed.Equal(t, "prompts", w.Prompts(w.Status("lab").PID), []string{"hold lab.gate", "in time"})
}

func TestASuspendedSenderIsNamedAsWhatHoldsUpTheQueue(t *testing.T) {
	w := turnWorld(t, "lab")
	release := busy(w, "lab")
	sender := background(w, "send", "lab", "suspended", "--wait")
	awaitQueued(w, 1)
	w.Spawn("send", "lab", "behind it").OK("queued")
	// It must not be holding the record's lock when it stops.
	testbed.Must(t, record.Store{Dir: w.State()}.Update(t.Context(), "lab", func(*record.Record) error { return sender.Process.Signal(syscall.SIGSTOP) }))
	release()
	testbed.Eventually(t, "word of it", func() bool { return strings.Contains(w.Status("lab").Detail, "is suspended") })
	w.Spawn("queue", "lab", "--drop", "2").OK("dropped turn 2")
	w.Spawn("wait", "lab").OK()
	testbed.Must(t, sender.Process.Signal(syscall.SIGCONT))
	testbed.Equal(t, "the sender succeeded", sender.Wait() == nil, false)
	testbed.Equal(t, "prompts", w.Prompts(w.Status("lab").PID)[1:], []string{"behind it"})
}

func TestATurnWithNoEndIsUnknownAndNotSuccess(t *testing.T) {
	w := turnWorld(t, "lab")
	testbed.Equal(t, "outcome", w.Spawn("send", "lab", "vanish", "--wait", "--json").Exits(1).Failure().Turn.Outcome, fate.Unknown)
	w.Spawn("wait", "lab").Exits(1, "unknown")
	w.Spawn("wait", "lab", "--for", "idle").OK()
}

func TestASlashCommandKeepsItsPlaceInTheQueue(t *testing.T) {
	w := turnWorld(t, "lab")
	release := busy(w, "lab")
	w.Spawn("send", "lab", "/compact", "--command").OK("queued")
	w.Spawn("send", "lab", "after").OK("queued")
	release()
	w.Spawn("wait", "lab").OK()
	testbed.Equal(t, "prompts", w.Prompts(w.Status("lab").PID)[1:], []string{"/compact", "after"})
}

func TestWaitTakesSeveralNames(t *testing.T) {
	w := turnWorld(t, "a", "b", "c")
	releaseA, releaseB := busy(w, "a"), busy(w, "b")
	w.Spawn("send", "c", "fail badly").OK()
	w.Spawn("wait", "a", "nobody").Exits(4)
	w.Spawn("wait", "a", "b", "--turn", "1").Exits(2, "one name")
	w.Spawn("wait", "a", "b", "--any", "--timeout", "50ms").Exits(124, "a is working", "b is working")
	releaseA()
	testbed.Equal(t, "the first", w.Spawn("wait", "a", "b", "--any").OK().Stdout, "a is idle\n")
	all := meanwhile(w, "wait", "a", "b", "c")
	releaseB()
	all().Exits(1, "a is idle", "b is idle", "c's turn 1 failed: badly")
	testbed.Equal(t, "an array", len(testbed.Decode[[]struct{}](w.Spawn("wait", "a", "b", "--json").OK())), 2)
}

func TestWaitingGoesThroughADialogIfAsked(t *testing.T) {
	w := world(t)
	w.Launch("lab", "-p", "standin")
	sender := meanwhile(w, "send", "lab", "ask Go?", "--wait", "--through-dialogs")
	w.AwaitState("lab", membrane.Blocked)
	waiter := meanwhile(w, "wait", "lab", "--through-dialogs")
	w.Spawn("wait", "lab", "--through-dialogs", "--timeout", "50ms").Exits(124, "Go?")
	w.Person("answer", "lab", "yes").OK()
	sender().OK()
	waiter().OK("idle")
	answered := w.Log("lab")[3]
	testbed.Equal(t, "the answer", fmt.Sprint(answered.Kind, " ", answered.Detail, " ", answered.By, " ", answered.Question.Text), "answered yes person Go?")
}

func TestAQueuedPromptWaitsBehindAPersonsDraft(t *testing.T) {
	w := turnWorld(t, "lab")
	release := busy(w, "lab")
	w.Spawn("send", "lab", "queued").OK("queued")
	w.Tmux("send-keys", "-t", "=lab:", "half a thought")
	release()
	testbed.Eventually(t, "word of the draft", func() bool { return strings.Contains(w.Spawn("queue", "lab").Stderr, "half a thought") })
	w.Spawn("log", "lab").OK("blocked", "unsent draft")
	w.Spawn("wait", "lab", "--timeout", "50ms").Exits(124, "unsent draft")
	w.Tmux("send-keys", "-t", "=lab:", "Enter")
	w.Spawn("wait", "lab").OK()
	testbed.Equal(t, "prompts", w.Prompts(w.Status("lab").PID)[1:], []string{"half a thought", "queued"})
}

// killAt has tmux kill the spawn that gives it this command, before or after it carries that out, once.
func killAt(w *testbed.World, command string, after bool) {
	w.TB.Helper()
	tmux, err := os.Readlink(w.Path("bin", "tmux"))
	testbed.Must(w.TB, err)
	testbed.Must(w.TB, os.Remove(w.Path("bin", "tmux")))
	w.Write(w.Path("bin", "tmux"), fmt.Sprintf(`#!/bin/sh
case "$*" in *%[2]s*)
	if mv %[3]s %[3]s.done 2>/dev/null; then
		%[4]t && %[1]s "$@"
		kill -9 $PPID; exit
	fi
esac
exec %[1]s "$@"
`, tmux, command, w.Path("armed"), after))
}

func TestAPromptArrivesOnceWhereverItsDeliveryIsKilled(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"paste-buffer", "Enter"} {
		for _, after := range []bool{false, true} {
			t.Run(fmt.Sprint(command, " after ", after), func(t *testing.T) {
				w := turnWorld(t)
				killAt(w, command, after)
				pid := w.Launch("lab", "-p", "claude").PID
				release := busy(w, "lab")
				w.Spawn("send", "lab", "one").OK("queued")
				w.Spawn("send", "lab", "two").OK("queued")
				w.Write(w.Path("armed"), "\n")
				release()
				w.Await(w.Path("armed.done"))
				w.Spawn("wait", "lab").OK()
				testbed.Equal(t, "prompts", w.Prompts(pid)[1:], []string{"one", "two"})
				testbed.Equal(t, "fates", w.Fates("lab"), []string{"1 done", "2 done", "3 done"})
			})
		}
	}
}

func TestTheTextOfASenderThatWasKilledIsTakenOutOfTheBox(t *testing.T) {
	w := turnWorld(t)
	killAt(w, "paste-buffer", true)
	pid := w.Launch("lab", "-p", "claude").PID
	w.Write(w.Path("armed"), "\n")
	w.Spawn("send", "lab", "never entered").Exits(-1)
	w.Spawn("send", "lab", "next", "--wait").OK("re: next")
	testbed.Equal(t, "prompts", w.Prompts(pid), []string{"next"})
	testbed.Equal(t, "fates", w.Fates("lab"), []string{"1 dropped", "2 done"})
}

func TestTheQueueHasALimit(t *testing.T) {
	w := turnWorld(t, "lab")
	busy(w, "lab")
	testbed.Must(t, record.Store{Dir: w.State()}.UpdateLedger(t.Context(), "lab", func(l *ledger.Ledger) {
		l.Queue = slices.Repeat([]ledger.Prompt{{ID: 1, Announced: true}}, ledger.MaxQueue-1)
	}))
	w.Spawn("send", "lab", "the last").OK("queued")
	w.Spawn("send", "lab", "one too many").Exits(1, "1000 prompts")
}

func TestASendFailsOnAFullDiskAndTheQueueStands(t *testing.T) {
	w := turnWorld(t)
	w.NeedNamespaces()
	w.Provide("mount", "mkdir", "rm", "touch")
	out := w.With("SPAWN_STATE_DIR="+w.Path("disk")).Run("unshare", "--mount", "sh", "-c", `
		mkdir "$SPAWN_STATE_DIR"; mount -t tmpfs -o size=1m,mode=700 tmpfs "$SPAWN_STATE_DIR"
		spawn -d -n lab -p claude; spawn send lab 'hold gate'; spawn send lab kept
		cat /dev/zero >"$SPAWN_STATE_DIR/filler"
		spawn send lab refused; echo "exit $?"
		touch gate; spawn wait lab --timeout 1s
		rm "$SPAWN_STATE_DIR/filler"
		spawn wait lab; spawn read lab --turns 9; spawn stop lab`).OK("exit 1\n", "no space left", "re: kept")
	testbed.Omits(t, out.Stdout, "refused")
}
