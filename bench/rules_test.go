//go:build linux

package bench

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/testbed"
)

// claudeByRules reads what claude's own parser does of a plain conversation.
const claudeByRules = `store: {home: .ruled, transcript: "{id}.jsonl"}
transcript:
  time: timestamp
  rules:
    - {event: began, when: {type: user}, unless: {isMeta: "true", isSidechain: "true"}}
    - {event: prompted, when: {type: user}, unless: {isMeta: "true", isSidechain: "true"}, text: message.content}
    - {event: acted, when: {type: assistant, 'message.content.#(type=="tool_use").id': .+}}
    - {event: replied, when: {type: assistant}, unless: {isApiErrorMessage: "true"}, text: message.content}
    - {event: spent, when: {type: assistant, message.usage: .+}, id: message.id, input: message.usage.input_tokens, output: message.usage.output_tokens}
    - {event: failed, when: {type: assistant, isApiErrorMessage: "true"}, text: message.content}
    - {event: finished, when: {subtype: turn_duration}}
`

func BenchmarkReplyThroughRules(b *testing.B) {
	w := world(b)
	w.Write(w.Config("membranes", "ruled.yaml"), "binary: standin\nargs: {new: [--new, '{id}'], resume: [--resume, '{id}']}\n"+
		"rules: [{state: idle, screen: .}]\n"+claudeByRules)
	folders := map[string]string{"claude": filepath.Join(".claude", "projects", strings.ReplaceAll(w.Dir, "/", "-")), "ruled": ".ruled"}
	result := `{"type":"progress","data":{"output":"` + strings.Repeat("x", 1000) + `"}}` + "\n"
	turn := `{"type":"user","message":{"content":"go on"}}` + "\n" + strings.Repeat(result, 100) +
		`{"type":"assistant","message":{"content":"done"}}` + "\n" + `{"type":"system","subtype":"turn_duration"}` + "\n"
	for provider, folder := range folders {
		id := w.Launch(provider+"-agent", "-p", provider).Conversation
		w.Write(filepath.Join(w.Home, folder, id+".jsonl"), strings.Repeat(turn, 200<<20/len(turn)))
	}
	ruled, parsed := fixed(w, "spawn", "read", "ruled-agent", "--reply"), fixed(w, "spawn", "read", "claude-agent", "--reply")
	t := race(1, ruled, parsed)
	ratio(b, "first look at 200 MB, by rules / by claude's parser", t[0], t[1], "")
	testbed.Equal(b, "reply", w.Spawn("read", "ruled-agent", "--reply").OK().Stdout, "done\n")
	t = race(31, ruled, parsed)
	ratio(b, "read --reply of 200 MB, by rules / by claude's parser", t[0], t[1], "target 1")
}
