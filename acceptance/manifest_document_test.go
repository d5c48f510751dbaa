//go:build unix

package acceptance

import (
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/testbed"
	"github.com/spawn/spawn/membrane"
)

// documentary is an agent in sh that rewrites one JSON document for each conversation, with no stamps, and can print that.
// Like a database, its file "all" stays as it is while "all-wal" grows.
const documentary = `#!/bin/sh
dir=${ACME_HOME:-$HOME/.acme}; id=$2; mkdir -p "$dir"
case $1 in export | lines)
	echo x >>exports
	test -e broken && { echo 'the database is locked' >&2; exit 1; }
	test "$1" = lines && exec cat "$dir/$id.lines"
	exec cat "$dir/$id.json"
esac
test -e "$dir/all" || echo database >"$dir/all"
save() {
	list=; while read -r record; do list=${list:+$list,}$record; done <"$dir/$id.lines"
	printf '{\n"history":[%s]%s' "$list" "${1-\}}" >"$dir/$id.json"; echo x >>"$dir/all-wal"
}
add() { echo "$1" >>"$dir/$id.lines"; }
while printf 'acme> '; read -r line; do
	echo thinking # or the prompt's echo would look like a prompt that was put back in the box
	test "$line" = forget && : >"$dir/$id.lines"
	add "{\"who\":\"me\",\"text\":\"$line\"}"; save
	case $line in
	fail) add '{"error":"out of luck"}' ;;
	*) add "{\"who\":\"it\",\"text\":\"re: $line\",\"tokens\":[9,4]}" ;;
	esac
	case $line in
	tear) while test ! -e go; do sleep 0.05; done; save '' ;;
	break) while test ! -e go; do sleep 0.05; done; : >broken; save ;;
	*) save ;;
	esac
done
`

const documentaryManifest = `binary: acme
args: {new: [--chat, "{id}"], resume: [--chat, "{id}"]}
rules: [{state: idle, screen: '^acme>.*\z'}, {state: working, screen: .}]
input: {box: '^acme>(.*)\z'}
store: {env: ACME_HOME, home: .acme, transcript: FILE}
transcript:
  SOURCE
  rules:
    - {event: prompted, when: {who: me}, text: text}
    - {event: replied, when: {who: it}, text: text}
    - {event: spent, when: {who: it}, input: tokens.0, output: tokens.1}
    - {event: finished, when: {who: it}}
    - {event: failed, when: {error: .+}, text: error}
`

var documentSources = map[string]*strings.Replacer{
	"a file":             strings.NewReplacer("FILE", `"{id}.json"`, "SOURCE", "records: history"),
	"a printed document": strings.NewReplacer("FILE", "all", "SOURCE", "records: history\n  command: [export, \"{id}\"]"),
	"printed lines":      strings.NewReplacer("FILE", `"{id}.json"`, "SOURCE", `command: [lines, "{id}"]`),
}

// documentaryWorld has the agent lab, whose store only its own launch was told of.
func documentaryWorld(t *testing.T, source string) *testbed.World {
	w := world(t)
	w.Provide("mkdir", "rm")
	w.Write(w.Path("bin", "acme"), documentary)
	w.Write(w.Config("membranes", "acme.yaml"), documentSources[source].Replace(documentaryManifest))
	w.With("ACME_HOME="+w.Path("store")).Launch("lab", "-p", "acme")
	return w
}

func TestATranscriptThatIsReadWholeDoesAllThatLinesDo(t *testing.T) {
	for source := range documentSources {
		t.Run(source, func(t *testing.T) {
			w := documentaryWorld(t, source)
			w.Spawn("read", "lab", "--reply").Exits(1, "has not replied")
			w.Spawn("send", "lab", "hello", "--wait").OK("re: hello")
			w.Spawn("send", "lab", "fail", "--wait").Exits(1, "out of luck")
			w.Spawn("restart", "lab").OK()
			w.Spawn("send", "lab", "hello", "--wait").OK("re: hello")
			w.KillServer()
			w.Spawn("restore").OK()
			w.Spawn("send", "lab", "again", "--wait").OK("re: again")
			w.Spawn("read", "lab", "--reply").OK("re: again")
			w.Spawn("read", "lab", "--turn", "1").OK("re: hello")
			w.Spawn("read", "lab", "--turns", "3").OK("> fail\n\n[failed: out of luck]\n\n> hello\n\nre: hello\n\n> again")

			w.Spawn("send", "lab", "forget", "--wait").OK("re: forget")
			w.Spawn("read", "lab", "--turn", "1").Exits(1, "no longer there")
			testbed.Equal(t, "fates", w.Fates("lab"), []string{"1 done", "2 failed", "3 done", "4 done", "5 done"})
			w.Spawn("usage", "--json").OK(`"input":36`, `"output":16`)
		})
	}
}

func TestATranscriptCommandRunsOnlyAfterAChange(t *testing.T) {
	w := documentaryWorld(t, "a printed document")
	w.Spawn("send", "lab", "hello", "--wait").OK()
	testbed.Eventually(t, "a look that runs no command", func() bool {
		before := w.Read("exports")
		w.Spawn("ls").OK()
		return w.Watcher() == 0 && w.Read("exports") == before
	})
	before := w.Read("exports")
	w.Spawn("ls").OK("idle")
	w.Spawn("wait", "lab").OK()
	testbed.Equal(t, "runs of the command", w.Read("exports"), before)
}

func TestATranscriptThatCannotBeReadEndsNoTurn(t *testing.T) {
	for prompt, source := range map[string]string{"tear": "a file", "break": "a printed document"} {
		t.Run(prompt, func(t *testing.T) {
			w := documentaryWorld(t, source)
			w.Spawn("send", "lab", prompt).OK("submitted")
			w.Write("go", "")
			w.Spawn("wait", "lab", "--timeout", "6s").Exits(124, "cannot read the transcript") // longer than a turn with no end is given
			w.Run("sh", "-c", `rm -f broken; test $0 = break || echo '}' >>"$1"`, prompt, w.Path("store", w.Status("lab").Conversation+".json")).OK()
			w.AwaitState("lab", membrane.Idle)
			w.Spawn("read", "lab", "--turn", "1").OK("re: " + prompt)
		})
	}
}

func TestAConversationThatCannotBePrintedIsNotResumed(t *testing.T) {
	w := documentaryWorld(t, "a printed document")
	w.Spawn("send", "lab", "hello", "--wait").OK()
	w.Spawn("stop", "lab").OK()
	w.Write("broken", "")
	w.Spawn("restart", "lab").Exits(2, "the database is locked", "--fresh")
}
