//go:build unix

package acceptance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/doctor"
	"github.com/spawn/spawn/internal/testbed"
	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/membrane/manifest"
	"github.com/spawn/spawn/membrane/membranetest"
)

// withHomeMade has that agent as acme, behind a wrapper that does not exec.
func withHomeMade(t *testing.T) *testbed.World {
	t.Helper()
	w := world(t)
	w.Provide("mkdir")
	w.Write(w.Path("bin", "inner"), homeMade)
	w.Write(w.Path("bin", "acme"), "#!/bin/sh\ninner \"$@\"\nexit\n")
	return w
}

func TestDoctor(t *testing.T) {
	w := world(t)
	w.With("XDG_STATE_HOME=/elsewhere").Tmux("new-session", "-d")
	w.Spawn("doctor").OK("ok    tmux", "/elsewhere/spawn")
	w.Spawn("doctor", "standin").OK("accepted --new", "state: idle")
	w.With("STANDIN_FIRST=exit 2").Spawn("doctor", "standin").Exits(1, "the CLI ended", "standin leaves with 2")
	w.Spawn("doctor", "gemini").Exits(1, "npm install -g @google/gemini-cli")
	w.Write(w.Config("cells", "bad.yaml"), "modle: x\n")
	w.Spawn("doctor").Exits(1, "cell bad", "did you mean model?")
	testbed.Equal(t, "agents on record", len(w.List()), 0)
}

func TestDoctorFailsAMembraneThatCannotWork(t *testing.T) {
	t.Parallel()
	const prompts, idle = `printf 'acme> '`, "rules: [{state: idle, screen: '^acme>'}]\n"
	for name, c := range map[string]struct{ cli, manifest, cause string }{
		"a box that never matches": {prompts, idle + `input: {box: '^acme> (.*)\z'}`, "does not match the idle screen"},
		"a box that reads a hint":  {`printf 'acme> Ask me'`, idle + `input: {box: '^acme>(.*)\z'}`, `reads "Ask me"`},
		"a resume with no ids":     {prompts, idle + `args: {resume: [-r, "{id}"]}`, "no source of ids"},
		"a CLI that draws nothing": {"", "", "drawn nothing"},
	} {
		t.Run(name, func(t *testing.T) {
			w := world(t)
			w.Write(w.Path("bin", "acme"), "#!/bin/sh\n"+c.cli+"\nread -r line\n")
			w.Write(w.Config("membranes", "acme.yaml"), "binary: acme\n"+c.manifest)
			w.Spawn("doctor", "acme").Exits(1, c.cause)
		})
	}
}

func TestDoctorLaunchesAsANamedLaunchDoes(t *testing.T) {
	w := withHomeMade(t)
	w.Write(w.Config("membranes", "acme.yaml"), homeMadeManifest(t))
	w.Spawn("doctor", "acme").OK("--chat chat-", "ok    state: idle", "ok    box: empty")

	w.Write(w.Path("bin", "hooked"), `#!/bin/sh
printf '> \033[2mAsk me\033[0m'; echo '{"event":"ready"}' | sh "$2"; read -r line`)
	w.Write(w.Config("membranes", "hooked.yaml"), `binary: hooked
args: {hooked: [--hook, "{files}/hook.sh"]}
files: {hook.sh: "{hook}"}
hook: {status: event}
rules: [{state: idle, status: ready}]
input: {box: '^>(.*)\z'}`)
	w.Spawn("doctor", "hooked").OK("ok    state: idle", "ok    box: empty")
	testbed.Equal(t, "agents on record", len(w.List()), 0)
}

func TestDoctorDoesNotNotifyOfItsTrial(t *testing.T) {
	w := notifying(t, "")
	w.Write(w.Path("bin", "acme"), "#!/bin/sh\necho 'Trust it?'; spawn report blocked --detail 'Trust it?'; read -r line\n")
	w.Write(w.Config("membranes", "acme.yaml"), "binary: acme")
	w.Spawn("doctor", "acme").OK("state: blocked", "Trust it?")
	w.Spawn("-d", "-n", "lab", "-p", "acme")
	testbed.Equal(t, "notifications", awaitHeard(w, 1), []string{"lab blocked"})
}

func examine(w *testbed.World, name string) map[string]string {
	details := map[string]string{}
	for _, f := range testbed.Decode[[]doctor.Finding](w.Spawn("doctor", "--agent", name, "--json").OK()) {
		details[f.Check] = f.Detail
	}
	return details
}

func TestDoctorShowsAnAgentsEvidence(t *testing.T) {
	w := withHomeMade(t)
	w.Write(w.Config("membranes", "acme.yaml"), homeMadeManifest(t))
	id := w.Launch("lab", "-p", "acme").Conversation
	w.Spawn("send", "lab", "hello", "--wait").OK()
	found := examine(w, "lab")
	testbed.Contains(t, found["status file"], ".json", `"free"`)
	testbed.Contains(t, found["transcript"], id+".jsonl")
	testbed.Equal(t, "rule, box, report", []string{found["rule"], found["box"], found["report"]}, []string{"rule 1 gives idle", "empty", "none"})

	w.Spawn("-d", "-n", "script", "-p", "shell", "--", "sh", "-c", "spawn report working; read -r line").OK()
	w.AwaitState("script", membrane.Working)
	testbed.Equal(t, "state", examine(w, "script")["state"], "working, by its own report")

	w.Spawn("doctor", "acme", "--agent", "lab").Exits(2, "not both")
	w.Spawn("doctor", "--agent", "nobody").Exits(4)
	w.Spawn("stop", "lab").OK()
	w.Spawn("doctor", "--agent", "lab").Exits(4, "stopped")
}

func TestDoctorSavesScreensThatReplayAndOverwritesNone(t *testing.T) {
	w := world(t)
	pid := w.Launch("lab", "-p", "standin").PID
	mine := w.Write("lab-1.screen", "mine")
	w.Spawn("doctor", "--agent", "lab").OK("rule 3 gives idle", filepath.Join(w.Dir, "lab-2.screen"))
	w.Spawn("send", "lab", "ask Go on?").OK()
	w.AwaitState("lab", membrane.Blocked)
	found := examine(w, "lab")
	testbed.Contains(t, found["open turn"], "ask Go on?")
	testbed.Contains(t, w.Read(found["saved"]), "state: blocked", "detail: Go on?", "[dialog]")
	testbed.Equal(t, "the file that was there", w.Read(mine), "mine")
	testbed.Equal(t, "all that it was typed", append(w.Prompts(pid), w.Answers(pid)), []string{"ask Go on?", ""})

	testbed.Must(t, os.Remove(mine))
	m, err := manifest.Parse("standin", []byte(testbed.Manifest))
	testbed.Must(t, err)
	membranetest.Replay(t, m, w.Dir)

	w.Write(w.Config("membranes", "standin.yaml"), strings.ReplaceAll(testbed.Manifest, "dialog", "question"))
	w.Spawn("doctor", "--agent", "lab").Exits(1, "no rule matches", "rule 1 (blocked): the screen does not match `^\\[question", "lab-1.screen")
}
