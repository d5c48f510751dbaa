//go:build unix

package acceptance

import (
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/testbed"
)

// scripted is an agent in sh that names a conversation at its first prompt, and keeps a copy of it among its files.
const scripted = `#!/bin/sh
test "$1" = show && { test ! -e gone; exit; }
id=$2; echo "$@" >args; cat "$ACME_FILES/starter.md" >starter
while printf 'acme> '; read -r line; do
	test "$line" = /new && { id=; echo '{"left":true}' | sh "$ACME_FILES/hook.sh"; continue; }
	id=${id:-chat-$$}; echo "{\"session_id\":\"$id\"}" | sh "$ACME_FILES/hook.sh"
	echo "{\"text\":\"$line\"}" >>"$ACME_FILES/$id.jsonl"
done
`

const scriptedManifest = `binary: acme
args: {resume: [--chat, "{id}"], find: [show, "{id}"], prompt: [--, "{prompt}"], resume_prompt: [--then, "{prompt}"]}
env: [{name: ACME_FILES, value: "{files}", merge: never}]
files: {hook.sh: "{hook}", starter.md: "{starter}"}
hook: {left: left}
store: {transcript: "{files}/{id}.jsonl"}
transcript:
  rules:
    - {event: prompted, when: {text: .+}, text: text}
    - {event: finished, when: {text: .+}}
rules: [{state: idle, screen: '^acme>.*\z'}]
input: {box: '^acme>(.*)\z', reserved: [quit]}
`

func scriptedWorld(t *testing.T) *testbed.World {
	w := world(t)
	w.Write(w.Path("bin", "acme"), scripted)
	w.Write(w.Config("membranes", "acme.yaml"), scriptedManifest)
	return w
}

func TestAConversationThatWasLeftIsNotResumed(t *testing.T) {
	w := scriptedWorld(t)
	w.Launch("lab", "-p", "acme")
	w.Spawn("send", "lab", "hello", "--wait").OK()
	id := w.Status("lab").Conversation
	w.Spawn("restart", "lab").OK()
	testbed.Contains(t, w.Read("args"), "--chat "+id)
	w.Spawn("send", "lab", "/new", "--command", "--wait").OK()
	w.Spawn("restart", "lab").OK()
	testbed.Equal(t, "its arguments", strings.TrimSpace(w.Read("args")), "")
}

func TestAStarterInAFileAndAConversationWithNoCopyYet(t *testing.T) {
	w := scriptedWorld(t)
	w.Write(w.Config("cells", "lab.yaml"), "provider: acme\ncwd: "+w.Dir+"\nsession_id: elsewhere\nstarter_prompt_path: "+w.Write("brief.md", "Be brief.")+"\n")
	w.Spawn("-d", "lab").OK()
	w.Spawn("wait", "lab").OK()
	testbed.Equal(t, "its arguments", strings.TrimSpace(w.Read("args")), "--chat elsewhere")
	testbed.Contains(t, w.Read("starter"), "Be brief.")
	w.Spawn("restart", "lab", "--fresh").OK()
	w.Spawn("send", "lab", "hello", "--wait").OK()
	testbed.Equal(t, "fates", w.Fates("lab"), []string{"1 done"})
}

func TestWhatAManifestReservesIsRefused(t *testing.T) {
	w := scriptedWorld(t)
	w.Spawn("-n", "lab", "-p", "acme", "--prompt", "quit").Exits(2, "would act")
	w.Launch("lab", "-p", "acme")
	w.Spawn("send", "lab", " quit\n").Exits(2, "would act")
	w.Spawn("send", "lab", "quit smoking", "--wait").OK()
	w.With("ACME_FILES=/mine").Spawn("-n", "other", "-p", "acme").Exits(2, "env -u ACME_FILES")
}

func TestAConversationThatTheCLICannotFindIsRefused(t *testing.T) {
	w := scriptedWorld(t)
	w.Launch("lab", "-p", "acme")
	w.Spawn("send", "lab", "hello", "--wait").OK()
	w.Spawn("restart", "lab", "--prompt", "go on", "--no-wait").OK()
	testbed.Eventually(t, "its prompt", func() bool { return strings.Contains(w.Read("args"), "--then go on") })
	pid := w.Status("lab").PID
	w.Write("gone", "")
	w.Spawn("restart", "lab").Exits(2, "cannot be resumed", "--fresh")
	testbed.Equal(t, "it runs on", testbed.Alive(pid), true)
	w.Spawn("restart", "lab", "--fresh").OK()
}
