//go:build unix

package acceptance

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/spawn/spawn/internal/testbed"
)

// converse gives a stand-in claude's conversation a message, as the real one would.
func converse(w *testbed.World, home, id string) string {
	return w.Write(filepath.Join(home, "projects", strings.ReplaceAll(w.Dir, "/", "-"), id+".jsonl"), `{"type":"user","message":{"content":"hi"}}`+"\n")
}

func TestANameComesBackToItsOwnConversation(t *testing.T) {
	w := world(t)
	id := strings.TrimSpace(w.Spawn("-n", "lab", "-p", "claude", "--model", "m", "--print-id").OK().Stdout)
	line := func() string { return w.Report(w.Status("lab").PID).Line() }
	testbed.Contains(t, line(), "--session-id "+id)

	w.Spawn("restart", "lab").OK()
	testbed.Contains(t, line(), "--session-id "+id) // it never had a message

	transcript := converse(w, filepath.Join(w.Home, ".claude"), id)
	w.Spawn("stop", "lab").OK()
	w.In("elsewhere").Spawn("lab").OK("the folder on its record")
	testbed.Contains(t, line(), "--resume "+id, "--model m")

	w.Spawn("stop", "lab").OK()
	w.Spawn("lab", "-p", "grok").Exits(2, "--fresh")
	w.Spawn("lab", "-C", "elsewhere").Exits(2, "--fresh")
	testbed.Must(t, os.Remove(transcript))
	w.Spawn("lab").Exits(2, id, "--fresh")
	w.Spawn("lab", "--fresh").OK()
	testbed.Omits(t, line(), id)
}

func TestResumeUsesTheProvidersHomeOnRecord(t *testing.T) {
	w := world(t)
	home := w.Path("other-claude")
	id := w.With("CLAUDE_CONFIG_DIR="+home).Launch("lab", "-p", "claude").Conversation
	converse(w, home, id)
	w.Spawn("restart", "lab").OK(home)
	report := w.Report(w.Status("lab").PID)
	testbed.Contains(t, report.Line(), "--resume "+id)
	testbed.Equal(t, "home", report.Env["CLAUDE_CONFIG_DIR"], home)
}

func TestRunningNameRefusesOtherFlags(t *testing.T) {
	w := world(t)
	w.Launch("lab", "-p", "standin", "--model", "a")
	w.Spawn("lab", "--model", "a", "-p", "standin", "-C", ".").OK("already running")
	for _, flags := range [][]string{{"--model", "b"}, {"--fresh"}, {"--prompt", "x"}, {"-C", w.Home}, {"--", "--x"}} {
		w.Spawn(append([]string{"lab"}, flags...)...).Exits(2, "spawn restart lab")
	}
}

func TestNewInstancesAreNumberedAndHaveTheirOwnConversations(t *testing.T) {
	w := world(t)
	w.Write(w.Config("cells", "lab.yaml"), "provider: claude\nsession_id: 6F1C2D3E-0000-4000-8000-000000000001\n")
	converse(w, filepath.Join(w.Home, ".claude"), "6f1c2d3e-0000-4000-8000-000000000001")
	testbed.Equal(t, "pinned id", w.Launch("lab").Conversation, "6f1c2d3e-0000-4000-8000-000000000001")
	w.Spawn("lab", "--name", "thief").Exits(2, "lab's conversation")
	w.Tmux("new-session", "-d", "-s", "lab-3")
	for _, r := range together(w, 3, func(int) []string { return []string{"lab", "--new-instance"} }) {
		r.OK()
	}
	w.Spawn("restart", "lab-2").OK()
	var names []string
	ids := map[string]bool{}
	for _, s := range w.List() {
		names, ids[s.Conversation] = append(names, s.Name), true
	}
	testbed.Equal(t, "names", names, []string{"lab", "lab-2", "lab-4", "lab-5"})
	testbed.Equal(t, "conversations", len(ids), 4)
}

func TestChangedStarterIsAppliedOrReported(t *testing.T) {
	w := world(t)
	w.Write("brief.md", "old")
	converse(w, filepath.Join(w.Home, ".claude"), w.Launch("cl", "--cell", w.Write("cl.yaml", "provider: claude\nstarter_prompt_path: brief.md\n")).Conversation)
	w.Launch("other", "--cell", w.Write("other.yaml", "provider: standin\nstarter_prompt_path: brief.md\n"))
	testbed.Omits(t, w.Spawn("restart", "other").OK().Stderr, "starter")
	w.Write("brief.md", "new")
	w.Spawn("restart", "other").OK("starter prompt has changed", "--fresh")
	testbed.Omits(t, w.Spawn("restart", "cl").OK().Stderr, "--fresh")
	testbed.Contains(t, w.Report(w.Status("cl").PID).Line(), "--append-system-prompt new --system-prompt-snapshot off")
}

func TestAntigravityIsFollowedByTheLockThatItHolds(t *testing.T) {
	w := world(t)
	if runtime.GOOS != "linux" {
		t.Skip("only Linux shows another process's files")
	}
	store := filepath.Join(w.Home, ".gemini", "antigravity-cli")
	lock := w.Write(filepath.Join(store, "presence", "mine.lock"), "")
	w.Write(filepath.Join(store, "presence", "neighbour.lock"), "")
	database := w.Write(filepath.Join(store, "conversations", "mine.db"), "x")
	w.Spawn("-n", "lab", "-p", "antigravity", "--print-id").OK("not known yet")
	w.Spawn("send", "lab", "exec agy 9<"+lock).OK()
	testbed.Eventually(t, "the id", func() bool { return w.Status("lab").Conversation == "mine" })
	w.Spawn("restart", "lab").OK()
	testbed.Equal(t, "arguments", w.Report(w.Status("lab").PID).Args[:2], []string{"--conversation", "mine"})
	testbed.Must(t, os.Remove(database))
	w.Spawn("restart", "lab").Exits(2, "--fresh")
	testbed.Equal(t, "after the refusal", w.Status("lab").State.Over(), false)
}

func TestSessionIDMustExistAndBeFree(t *testing.T) {
	const id = "6f1c2d3e-0000-4000-8000-000000000001"
	w := world(t)
	home := filepath.Join(w.Home, ".claude")
	w.Write(w.Config("cells", "lab.yaml"), "provider: claude\nsession_id: "+id+"\n")
	w.Spawn("lab").Exits(2, "lab.yaml: session_id", "no conversation "+id)

	converse(w, home, id)
	pid := w.Launch("other", "-p", "standin").PID
	holdSince := func(since time.Time) {
		w.Write(filepath.Join(home, "sessions", fmt.Sprint(pid, ".json")), fmt.Sprintf(`{"pid":%d,"sessionId":%q,"startedAt":%d}`, pid, id, since.UnixMilli()))
	}
	holdSince(time.Now())
	w.Spawn("lab").Exits(2, fmt.Sprintf("open in another claude (pid %d)", pid))
	if runtime.GOOS == "linux" {
		holdSince(time.Now().Add(-time.Hour)) // by an earlier process with that pid
		w.Spawn("lab", "--dry-run").OK("--resume")
	}
	w.Spawn("stop", "other").OK()
	testbed.Equal(t, "conversation", w.Launch("lab").Conversation, id)
}

func TestPinnedConversationThatNeverHadAMessageRestarts(t *testing.T) {
	w := world(t)
	cell := w.Write(w.Config("cells", "lab.yaml"), "provider: claude\n")
	id := w.Launch("lab").Conversation
	w.Write(cell, "provider: claude\nsession_id: "+id+"\n")
	for range 2 {
		w.Spawn("restart", "lab").OK()
		testbed.Contains(t, w.Report(w.Status("lab").PID).Line(), "--session-id "+id)
	}
}

func TestRenamedFolderIsFollowedOnlyWhereTheCLICan(t *testing.T) {
	w := world(t)
	old, renamed := w.In("old").Dir, filepath.Join(w.Dir, "new")
	id := w.Launch("cl", "-p", "claude", "-C", old).Conversation
	converse(w.In("old"), filepath.Join(w.Home, ".claude"), id)
	pid := w.Launch("gr", "-p", "grok", "-C", old).PID
	w.Spawn("restart", "cl", "--cwd", w.Dir).Exits(2, "last ran in", "--fresh")

	testbed.Must(t, os.Rename(old, renamed))
	w.Spawn("restart", "cl").Exits(2, "--cwd")
	w.Spawn("restart", "cl", "--cwd", renamed).OK()
	testbed.Contains(t, w.Report(w.Status("cl").PID).Line(), "--resume "+id)
	w.Spawn("restart", "gr", "--cwd", renamed).Exits(2, "only in the folder where it began", "--fresh")
	testbed.Equal(t, "the refused agent's pid", w.Status("gr").PID, pid)
}

func TestACellMovesWithItsRenamedFolder(t *testing.T) {
	w := world(t)
	old, renamed := w.In("old"), filepath.Join(w.Dir, "new")
	w.Write(filepath.Join(old.Dir, "cell.yaml"), "name: lab\nprovider: claude\nmodel: m\n")
	old.Spawn(".", "-d").OK()
	id := w.Status("lab").Conversation
	converse(old, filepath.Join(w.Home, ".claude"), id)

	testbed.Must(t, os.Rename(old.Dir, renamed))
	w.Spawn("restart", "lab").Exits(2, "--cwd")
	w.Spawn("restart", "lab", "--cwd", renamed).OK()
	w.Spawn("restart", "lab").OK()
	testbed.Contains(t, currentArgs(w, "lab"), "--resume "+id, "--model m")
	testbed.Equal(t, "folder", w.Status("lab").Dir, renamed)
}

func TestAHookThatCannotWriteTheRecordLeavesItsSign(t *testing.T) {
	w := world(t)
	hook := promptHook(w, w.Launch("lab", "-p", "claude").PID)
	folder := filepath.Join(w.State(), "agents", "lab")
	w.Write(filepath.Join(folder, "record.json"), "{")
	w.Feeding(`{"session_id":"6f1c2d3e-0000-4000-8000-000000000002","prompt":"hi"}`).Run("sh", "-c", hook).OK()
	signs, err := filepath.Glob(filepath.Join(folder, "missed-*"))
	testbed.Must(t, err)
	testbed.Equal(t, "signs", len(signs), 1)
}

func TestConversationThatTheStoreLeavesInDoubtIsRefusedUntilOneIsChosen(t *testing.T) {
	const cleared = "6f1c2d3e-0000-4000-8000-000000000002"
	for _, choice := range []string{"known", "cleared"} {
		t.Run(choice, func(t *testing.T) {
			w := world(t)
			known := w.Launch("lab", "-p", "claude").Conversation
			folder := filepath.Dir(converse(w, filepath.Join(w.Home, ".claude"), known))
			w.Write(filepath.Join(folder, cleared+".jsonl"), fmt.Sprintf("{\"agentName\":\"lab\"}\n{\"timestamp\":%q}\n", time.Now().Format(time.RFC3339Nano)))
			w.KillServer()
			w.Spawn("restore").Exits(2, known, cleared, "spawn init lab --provider claude --cwd "+w.Dir, "--fresh")

			chosen := map[string]string{"cleared": cleared, "known": known}[choice]
			w.Spawn("init", "lab", "--provider", "claude", "--cwd", w.Dir).OK()
			cell := w.Config("cells", "lab.yaml")
			w.Write(cell, w.Read(cell)+"session_id: "+chosen+"\n")
			testbed.Contains(t, w.Report(w.Launch("lab").PID).Line(), "--resume "+chosen)
		})
	}
}

func TestClaudeIsFoundInItsLocalInstall(t *testing.T) {
	w := world(t)
	local := filepath.Join(w.Home, ".claude", "local", "claude")
	testbed.Must(t, os.MkdirAll(filepath.Dir(local), 0o700))
	testbed.Must(t, os.Rename(w.Path("bin", "claude"), local))
	w.Spawn("-n", "lab", "-p", "claude", "--dry-run").OK(local)
}
