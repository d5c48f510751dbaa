//go:build unix

package acceptance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/testbed"
	"github.com/spawn/spawn/membrane"
)

// homeMade is the manual's acme, in sh. It keeps a status file and a transcript, and runs the hook that its settings name.
const homeMade = `#!/bin/sh
test "$1" = new-chat && { echo chat-$$; exit; }
id=$2; dir=$HOME/.acme; mkdir -p "$dir"; echo "$@" >args; echo "$ACME_CONFIG" >config
status() { echo "{\"is\":\"$1\"}" >"$dir/$$.tmp"; mv "$dir/$$.tmp" "$dir/$$.json"; }
while status free; printf 'acme> '; read -r line; do
	status busy
	test "$line" = /new && { id=$id-next; echo "{\"chat\":{\"id\":\"$id\"}}" | "$ACME_HOOK"; continue; }
	echo "{\"who\":\"me\",\"text\":\"$line\"}" >>"$dir/$id.jsonl"
	case $line in
	fail) echo '{"error":"out of luck"}' ;;
	*) echo "{\"who\":\"it\",\"text\":\"re: $line\",\"tokens\":[9,4]}" ;;
	esac >>"$dir/$id.jsonl"
done
`

func homeMadeManifest(t *testing.T) string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(testbed.Root(), "docs", "membranes.md"))
	testbed.Must(t, err)
	_, example, _ := strings.Cut(string(page), "that a built-in has:\n\n```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	return example
}

func TestAManifestDoesAllThatABuiltInCan(t *testing.T) {
	w := world(t).With(`ACME_CONFIG={"plugins":["mine"]}`)
	w.Provide("mkdir")
	w.Write(w.Path("bin", "inner"), homeMade)
	w.Write(w.Path("bin", "acme"), "#!/bin/sh\ninner \"$@\"\nexit\n") // a wrapper that does not exec
	w.Write(w.Config("membranes", "acme.yaml"), homeMadeManifest(t))
	w.Spawn("-n", "lab", "-p", "acme", "--prompt", " %act").Exits(2, "starts with %")
	w.Spawn("-n", "lab", "-p", "standin", "--effort", "high").Exits(2, "takes no effort")
	id := w.Launch("lab", "-p", "acme", "--effort", "high").Conversation
	testbed.Contains(t, w.Read("args"), "--chat chat-", "--think high")
	testbed.Contains(t, w.Read("config"), `{"plugins":["mine","file:///`)

	w.Spawn("send", "lab", "hello", "--wait").OK("re: hello")
	w.Spawn("send", "lab", "fail", "--wait").Exits(1, "out of luck")
	w.Spawn("send", "lab", "%act").Exits(2, "starts with %")
	w.Spawn("send", "lab", "/new", "--command", "--wait").OK()
	w.Spawn("send", "lab", "again", "--wait").OK("re: again")
	w.KillServer()
	w.Spawn("restore").OK()
	testbed.Contains(t, w.Read("args"), "--chat "+id+"-next --think high")
	w.Spawn("usage", "--json").OK(`"turns":3`, `"input":18`)

	w.Write(filepath.Join(w.State(), "agents", "lab", "files", "hook.sh"), "")
	w.Spawn("send", "lab", "/new", "--command", "--wait").OK()
	w.Tmux("send-keys", "-t", "=lab:", "unheard", "Enter")
	w.Await(filepath.Join(w.Home, ".acme", id+"-next-next.jsonl"))
	w.Spawn("restart", "lab").Exits(2, "may have moved", id+"-next-next", "--fresh")
}

func TestAConversationThatWasNeverShownIsNotReplacedInSilence(t *testing.T) {
	w := world(t)
	manifest := strings.Replace(testbed.Manifest, `  new: [--new, "{id}"]`+"\n", "", 1)
	w.Write(w.Config("membranes", "standin.yaml"), manifest)
	w.Launch("lab", "-p", "standin")
	w.Spawn("restart", "lab").OK()
	w.Spawn("send", "lab", "work 1s", "--wait").OK()
	pid := w.Status("lab").PID
	w.Spawn("restart", "lab").Exits(2, "--fresh")
	testbed.Equal(t, "it runs on", testbed.Alive(pid), true)
	w.Write(w.Config("membranes", "standin.yaml"), manifest+"stateless: true\n")
	w.Spawn("restart", "lab").OK()
}

func TestAScriptReportsItsOwnState(t *testing.T) {
	w := notifying(t, "")
	w.Write("agent", `spawn report idle
while read -r line; do
	spawn report working
	case $line in ask) spawn report blocked --detail 'Deploy to prod?'; read -r answer ;; esac
	spawn report idle
done`)
	w.Spawn("-d", "-n", "lab", "-p", "shell", "--", "sh", "agent").OK()
	w.Spawn("wait", "lab").OK("idle")
	w.Spawn("send", "lab", "quick", "--wait").OK()
	w.Spawn("send", "lab", "ask").OK("submitted")
	testbed.Equal(t, "notifications", awaitHeard(w, 1), []string{"lab blocked"})
	w.Spawn("ls").OK("BLOCKED", "Deploy to prod?")
	w.Spawn("send", "lab", "never typed").Exits(3)
	w.Tmux("send-keys", "-t", "=lab:", "yes", "Enter")
	w.AwaitState("lab", membrane.Idle)
	testbed.Equal(t, "fates", w.Fates("lab"), []string{"1 done", "2 done"})

	w.With("SPAWN_NAME=lab").Spawn("report", "working").Exits(4, "descendant")
	w.Spawn("report", "exited").Exits(2)
	testbed.Equal(t, "its state", w.Status("lab").State, membrane.Idle)
}

func TestAPasteThatTheCLIWouldNotTakeAsTextIsRefused(t *testing.T) {
	w := homeMadeWorld(t, strings.Replace(homeMadeManifest(t), "input: {", "input: {max_bytes: 10, ", 1))
	w.Launch("lab", "-p", "acme")
	w.Spawn("send", "lab", "eleven byte").Exits(2, "over 10 bytes", "in a file")
	w.Spawn("send", "lab", "ten bytes.", "--wait").OK("re: ten bytes.")
}

func TestAnAgentGetsRepliesOnceItsManifestNamesAFileInPlaceOfAFolder(t *testing.T) {
	before, _, _ := strings.Cut(homeMadeManifest(t), "transcript:\n")
	w := homeMadeWorld(t, strings.Replace(before, `"{id}.jsonl"`, `"{id}"`, 1)+"rules: [{state: idle, status: free}]\n")
	id := w.Launch("lab", "-p", "acme").Conversation
	w.Write(filepath.Join(w.Home, ".acme", id, "notes"), "")
	w.Status("lab")
	w.Write(w.Config("membranes", "acme.yaml"), homeMadeManifest(t))
	w.Spawn("send", "lab", "hello", "--wait").OK("re: hello")
}

func TestAStarterInAFileBeginsNoTurn(t *testing.T) {
	w := homeMadeWorld(t, strings.Replace(homeMadeManifest(t), "files: {", `files: {rules.md: "{starter}", `, 1))
	w.Write(w.Config("cells", "lab.yaml"), "provider: acme\nstarter_prompt_path: "+w.Write("brief.md", "Be brief."))
	w.Launch("lab")
	w.Spawn("send", "lab", "hello", "--wait", "--timeout", "20s").OK("re: hello")
	testbed.Equal(t, "fates", w.Fates("lab"), []string{"1 done"})
}

func homeMadeWorld(t *testing.T, manifest string) *testbed.World {
	t.Helper()
	w := world(t)
	w.Provide("mkdir")
	w.Write(w.Path("bin", "acme"), homeMade)
	w.Write(w.Config("membranes", "acme.yaml"), manifest)
	return w
}
