//go:build e2e && linux

package e2e

import (
	"context"
	"slices"
	"testing"

	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/internal/testbed"
)

func TestStopSparesTheJobsOfClaudesDaemon(t *testing.T) {
	t.Parallel()
	l := newLab(testbed.New(t), "claude")
	l.Provide("setsid")
	t.Cleanup(func() { l.Run("claude", "daemon", "stop", "--any") })
	l.Write("job", "#!/bin/sh\necho $$ >\"$1\"\nexec sleep 600\n")
	l.Write(".claude/settings.local.json", `{"permissions":{"allow":["Bash"]}}`)
	job := func(name string) proc.Info {
		process, _ := proc.Get(l.Number(l.Await(name)))
		t.Cleanup(func() { _ = (&proc.Family{Head: process.ID}).End(context.Background(), 0, true) })
		return process
	}

	l.start("lab")
	l.Spawn("send", "lab", "mock:run=claude --bg hello; setsid -f ./job own >/dev/null 2>&1", "--wait").OK()
	own := job("own")
	l.Run("claude", "--bg", "--permission-mode", "manual", "mock:run=setsid -f ./job detached >/dev/null 2>&1; ./job hosted").OK()
	detached, hosted := job("detached"), job("hosted")
	lineage := proc.Lineage(hosted.PID)
	inherited := func(p proc.Info) bool { return p.HasEnv([]string{"SPAWN_NAME=lab"}) }
	testbed.Equal(t, "the person's job runs under the agent's variables", slices.ContainsFunc(lineage, inherited), true)

	l.Spawn("stop", "lab").OK("stopped")
	testbed.Equal(t, "the agent's own detached child is alive", own.Alive(), false)
	for _, p := range append(lineage, detached) {
		testbed.Equal(t, p.Name+" is alive", p.Alive(), true)
	}
	l.Run("claude", "daemon", "status").OK()
}
