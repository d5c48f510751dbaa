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
