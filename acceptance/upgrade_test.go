//go:build unix

package acceptance

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/testbed"
	"github.com/spawn/spawn/membrane"
)

// releasedWorld is a machine that has the released spawn, until upgrade.
func releasedWorld(t *testing.T) *testbed.World {
	t.Helper()
	w := world(t)
	w.InstallSpawn(testbed.Released(t))
	w.Write(w.Config("membranes", "standin.yaml"), strings.Replace(testbed.Manifest, ", immediate: true", "", 1))
	return w
}

// upgrade puts the current spawn in the released one's place, under the agents that are running.
func upgrade(w *testbed.World) {
	w.TB.Helper()
	w.InstallSpawn(testbed.Build(w.TB, "cmd/spawn", ""))
}

// currentArgs returns the arguments of an agent's present run.
func currentArgs(w *testbed.World, name string) string {
	w.TB.Helper()
	return w.Report(w.Status(name).PID).Line()
}

func TestARunningAgentIsDrivenAfterAnUpgrade(t *testing.T) {
	w := releasedWorld(t)
	w.Launch("lab", "-p", "standin", "--model", "m", "--mode", "ask")
	w.Launch("other", "-p", "standin")
	before := w.AwaitState("lab", membrane.Idle)
	upgrade(w)

	after := w.Status("lab")
	after.Since = nil
	testbed.Equal(t, "status", after, before)
	w.Spawn("send", "lab", "work 1s").OK("submitted")
	w.Spawn("wait", "lab").OK("lab is idle")
	testbed.Equal(t, "prompts", w.Prompts(before.PID), []string{"work 1s"})
	w.Spawn("read", "lab").OK("ready>")
	w.Spawn("lab", "-d").OK("already running")

	notify := w.Tmux("show-options", "-pv", "-t", "=lab:", "@spawn-notify")
	w.Spawn("restart", "lab").OK()
	w.Run("sh", "-c", notify).OK() // the released hook may report this late, and closes the pane if that fails
	testbed.Equal(t, "the old run lives", testbed.Alive(before.PID), false)
	testbed.Contains(t, currentArgs(w, "lab"), "--resume "+before.Conversation, "--model m", "--ask")

	other := w.Status("other").PID
	w.Spawn("stop", "other").OK("other is stopped")
	testbed.Equal(t, "the stopped agent lives", testbed.Alive(other), false)
	testbed.Equal(t, "sessions", w.Sessions(), []string{"lab"})
	w.Spawn("rm", "other").OK()
	w.Spawn("ls", "other").Exits(4)
}

func TestEndedAgentsKeepTheirEndsAndConversationsAfterAnUpgrade(t *testing.T) {
	w := releasedWorld(t)
	conversations := map[string]string{}
	for _, name := range []string{"exited", "lost", "lost-unseen", "stopped"} {
		conversations[name] = w.Launch(name, "-p", "standin").Conversation
	}
	w.Spawn("stop", "stopped").OK()
	w.Tmux("send-keys", "-t", "=exited:", "exit 3", "Enter")
	testbed.Eventually(t, "its pane to close", func() bool { return len(w.Sessions()) == 2 })
	w.KillServer()
	w.AwaitState("lost", membrane.Lost) // the other's record still says that it runs
	upgrade(w)

	w.AwaitState("lost-unseen", membrane.Lost)
	var listed []string
	for _, status := range w.List() {
		listed = append(listed, status.Name+" is "+string(status.State))
	}
	testbed.Equal(t, "agents", listed, []string{"exited is exited", "lost is lost", "lost-unseen is lost", "stopped is stopped"})
	testbed.Equal(t, "the end", w.Status("exited").Summary(), "exited with code 3")
	w.Spawn("read", "exited").OK("standin leaves with 3")
	w.Spawn("send", "stopped", "hello").Exits(4)

	w.Spawn("restore").OK()
	testbed.Equal(t, "sessions", w.Sessions(), []string{"lost", "lost-unseen"})
	w.Spawn("restart", "stopped").OK()
	for _, name := range []string{"lost", "lost-unseen", "stopped"} {
		testbed.Contains(t, currentArgs(w, name), "--resume "+conversations[name])
	}
	w.Spawn("rm", "exited").OK()
	w.Spawn("ls", "exited").Exits(4)
}

func TestTmuxsHookRecordsAnExitAfterAnUpgrade(t *testing.T) {
	w := releasedWorld(t)
	w.Launch("lab", "-p", "standin")
	upgrade(w)

	// No spawn command runs until the pane has gone, so only the hook can have saved its end.
	// If spawn fails there, tmux itself keeps the exit code, but not the output.
	w.Tmux("send-keys", "-t", "=lab:", "exit 7", "Enter")
	awaitNoSessions(w)
	testbed.Equal(t, "the end", w.Status("lab").Summary(), "exited with code 7")
	w.Spawn("read", "lab").OK("standin leaves with 7")
}

// promptHook returns the command that a claude with this pid was told to run at each prompt.
func promptHook(w *testbed.World, pid int) string {
	w.TB.Helper()
	args := w.Report(pid).Args
	pluginDir := args[slices.Index(args, "--plugin-dir")+1]
	var file struct {
		Hooks map[string][]struct{ Hooks []struct{ Command string } }
	}
	testbed.Must(w.TB, json.Unmarshal([]byte(w.Read(filepath.Join(pluginDir, "hooks", "hooks.json"))), &file))
	return file.Hooks["UserPromptSubmit"][0].Hooks[0].Command
}

func TestTheAgentsOwnHookFollowsItsConversationAfterAnUpgrade(t *testing.T) {
	w := releasedWorld(t)
	pid := w.Launch("lab", "-p", "claude").PID
	upgrade(w)

	const afterClear = "6f1c2d3e-0000-4000-8000-000000000002"
	transcript := converse(w, filepath.Join(w.Home, ".claude"), afterClear)
	payload := fmt.Sprintf(`{"hook_event_name":"UserPromptSubmit","session_id":%q,"transcript_path":%q,"prompt":"hi"}`, afterClear, transcript)
	hook := w.Feeding(payload).Run("sh", "-c", promptHook(w, pid)).OK()
	testbed.Equal(t, "the hook's output, which would go to the model", hook.Stdout+hook.Stderr, "")
	testbed.Equal(t, "conversation", w.Status("lab").Conversation, afterClear)

	w.Write(transcript, w.Read(transcript)+`{"type":"assistant","message":{"content":"hello again"}}`+"\n"+`{"type":"system","subtype":"turn_duration"}`+"\n")
	w.Spawn("read", "lab", "--reply").OK("hello again")
	w.KillServer()
	w.Spawn("restore").OK()
	testbed.Contains(t, currentArgs(w, "lab"), "--resume "+afterClear)
}

func TestApprovalsHoldAfterAnUpgrade(t *testing.T) {
	w := releasedWorld(t)
	const content = "provider: standin\nmode: no-ask\n"
	cell := w.Write(w.Config("cells", "bold.yaml"), content)
	w.Approve("bold")
	w.Launch("bold")
	w.Person("-d", "-n", "typed", "-p", "standin", "--mode", "no-ask").OK()
	upgrade(w)

	for _, name := range []string{"bold", "typed"} {
		testbed.Equal(t, name+"'s mode", w.Status(name).Mode, membrane.NoAsk)
		w.Spawn("restart", name).OK()
		testbed.Contains(t, currentArgs(w, name), "--yolo")
	}
	// A new name has no record to vouch for it, so this is the cell's approval alone.
	w.Spawn("bold", "--name", "second").OK()
	testbed.Contains(t, currentArgs(w, "second"), "--yolo")
	w.Write(cell, content+"model: other\n")
	w.Spawn("bold", "--name", "third").Exits(5)
}

func TestAWorktreeIsKeptAndRemovedAfterAnUpgrade(t *testing.T) {
	w := releasedWorld(t).With("GIT_CONFIG_NOSYSTEM=1")
	w.Provide("git")
	w.Write(filepath.Join(w.Home, ".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n")
	w.Run("git", "init", "-q").OK()
	w.Run("git", "commit", "-qm", "first", "--allow-empty").OK()
	dir := w.Launch("lab", "-p", "standin", "--worktree").Dir
	w.Write(filepath.Join(dir, "unsaved"), "work\n")
	upgrade(w)

	w.Spawn("restart", "lab").OK()
	testbed.Equal(t, "folder", w.Report(w.Status("lab").PID).Dir, dir)
	w.Spawn("stop", "lab").OK()
	w.Spawn("rm", "lab").Exits(1, "uncommitted work", "unsaved")
	w.In(dir).Run("git", "add", ".").OK()
	w.In(dir).Run("git", "commit", "-qm", "saved").OK()
	w.Spawn("rm", "lab").OK("kept the branch spawn/lab")
	testbed.Omits(t, w.Run("git", "worktree", "list").OK().Stdout, dir)
}
