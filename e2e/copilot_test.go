//go:build e2e && linux

package e2e

import (
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/testbed"
)

func TestCopilotBeyondTheContract(t *testing.T) {
	t.Parallel()
	l := newLab(testbed.New(t), "copilot")
	lastRequest := func() string { return l.model.Requests()[len(l.model.Requests())-1].Body }
	l.Write(l.Config("cells", "lab.yaml"), "auth: inherit\nstarter_prompt_path: "+l.Write(l.Path("brief.md"), "FIRST-STARTER"))
	l.start("lab", "--effort", "high")
	l.ask("lab", "one")
	testbed.Contains(t, lastRequest(), `"reasoning_effort":"high"`)
	first := l.Status("lab").Conversation

	l.Write(l.Config("cells", "twin.yaml"), "provider: copilot\nauth: inherit\ncwd: "+l.Dir+"\nsession_id: "+first)
	l.With("SPAWN_STATE_DIR="+l.Path("other")).Spawn("-d", "twin").Exits(2, first)

	l.ask("lab", strings.Repeat("123456789\n", 2047)+"1234567890")
	l.Spawn("send", "lab", strings.Repeat("123456789\n", 2048)+"1").Exits(2, "in a file")
	testbed.Equal(t, "outcome", l.Spawn("send", "lab", "mock:limit", "--wait", "--json").Exits(1).Failure().Turn.Outcome, fate.Limited)

	nested := l.Write("nested", "#!/bin/sh\nCOPILOT_PROVIDER_BASE_URL="+l.Env["COPILOT_PROVIDER_BASE_URL"]+" copilot -p nested\n") // it keeps that from its tools
	l.Spawn("send", "lab", "mock:run="+nested+" | tee ran", "--wait").Exits(3)
	l.Person("answer", "lab", "yes").OK()
	l.Spawn("wait", "lab").OK()
	testbed.Contains(t, l.Read("ran"), "reply ")
	testbed.Equal(t, "its conversation after a nested run", l.Status("lab").Conversation, first)

	// After /new, the first conversation stays open in the same process.
	l.Spawn("send", "lab", "/new", "--command").OK()
	testbed.Equal(t, "prompts after /new", l.ask("lab", "two"), []string{"two"})
	testbed.Contains(t, lastRequest(), "FIRST-STARTER")
	l.Spawn("send", "lab", "/resume "+first, "--command", "--wait").OK()
	l.Write(l.Path("brief.md"), "SECOND-STARTER")
	l.Spawn("restart", "lab").OK()
	testbed.Equal(t, "the first prompt after /resume and a restart", l.ask("lab", "three")[0], "one")
	testbed.Contains(t, lastRequest(), "SECOND-STARTER")
	testbed.Omits(t, lastRequest(), "FIRST-STARTER")
}
