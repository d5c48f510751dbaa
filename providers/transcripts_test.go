package providers_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spawn/spawn/membrane"
)

func prompted(text string) membrane.Event { return membrane.Event{Kind: membrane.Prompted, Text: text} }
func queued(text string) membrane.Event   { return membrane.Event{Kind: membrane.Queued, Text: text} }
func replied(text string) membrane.Event  { return membrane.Event{Kind: membrane.Replied, Text: text} }
func failed(text string) membrane.Event   { return membrane.Event{Kind: membrane.Failed, Text: text} }
func switched(text string) membrane.Event { return membrane.Event{Kind: membrane.Switched, Text: text} }

var (
	acted    = membrane.Event{Kind: membrane.Acted}
	finished = membrane.Event{Kind: membrane.Finished}
)

const toolPrompt = "mock:run=echo x | tee -a ran"

// transcripts has the events of each PROVIDER/testdata/NAME.jsonl. The pinned CLIs wrote those lines,
// against the mock model. Lines that repeat are left out, and each long string is "[shortened]".
var transcripts = map[string]map[string][]membrane.Event{
	"claude": {
		"plain":       {prompted("mock:say=Hello."), replied("Hello.\n\n"), finished},
		"tool":        {prompted(toolPrompt), acted, replied("reply 0984cc5c516e\n\n"), finished},
		"failed":      {prompted("mock:fail"), failed("API Error: 400 mock failure")},
		"interrupted": {prompted("mock:run=sleep 20 | tee ran"), acted, failed("interrupted")},
		// Esc before any output leaves no line that ends the turn.
		"interrupted-early": {prompted("mock:hold")},
		"queued": {
			prompted("mock:hold first"), queued("mock:say=Second."), replied("reply 1ce6919694cb\n\n"), finished,
			prompted("mock:say=Second."), replied("Second.\n\n"), finished,
		},
		// After a tool call, the running turn takes the queued prompt in.
		"queued-into-turn": {
			prompted("mock:hold mock:run=ls"), queued("and then this"), acted,
			prompted("and then this"), replied("reply 2f519131869d\n\n"), finished,
		},
		// A built-in command starts no turn. One of the user's own does.
		"clear":   nil,
		"compact": nil,
		"custom-command": {
			prompted("<command-message>greet</command-message>\n<command-name>/greet</command-name>"), replied("Greetings.\n\n"), finished,
		},
		"ignored": nil,
	},
	// codex writes each message twice, as a response item and as an event.
	"codex": {
		"plain":       {switched("on-request workspace-write"), prompted("mock:say=Hello."), replied("Hello.\n\n"), finished},
		"tool":        {prompted(toolPrompt), acted, replied("reply 0984cc5c516e\n\n"), finished},
		"failed":      {prompted("mock:fail"), failed(`{"type":"error","error":{"type":"invalid_request_error","message":"mock failure"}}`)},
		"interrupted": {prompted("mock:hold"), failed("interrupted")},
		"refused":     {prompted(toolPrompt), acted, failed("interrupted")},
		// The summary that /compact asks the model for is not a reply.
		"compact": {switched("on-request workspace-write"), finished},
		"no-ask":  {switched("never danger-full-access")},
		"ignored": nil,
	},
	// grok keeps the space that send puts after a prompt, and writes no line for /clear.
	"grok": {
		"plain":   {prompted("mock:say=Hello. "), replied("Hello."), finished},
		"tool":    {prompted(toolPrompt), acted, replied("reply 0984cc5c516e"), finished},
		"failed":  {prompted("mock:fail "), failed("API error (status 400 Bad Request): invalid_request_error: mock failure")},
		"refused": {prompted(toolPrompt), acted, failed("cancelled")},
		// Ctrl-C before any output leaves no line that ends the turn.
		"interrupted-early": {prompted("mock:hold ")},
		"ignored":           nil,
	},
}

func TestCapturedTranscriptsGiveTheirEvents(t *testing.T) {
	for provider, cases := range transcripts {
		for name, want := range cases {
			t.Run(provider+"/"+name, func(t *testing.T) {
				path := filepath.Join(provider, "testdata", name+".jsonl")
				info, err := os.Stat(path) // Read takes a missing file for an empty one
				if err != nil {
					t.Fatal(err)
				}
				page, err := shipped()[provider].Read(path, 0)
				if err != nil {
					t.Fatal(err)
				}
				if !slices.Equal(page.Events, want) {
					t.Errorf("events:\n got %v\nwant %v", page.Events, want)
				}
				if page.Next != info.Size() {
					t.Errorf("read to %d of %d bytes", page.Next, info.Size())
				}
			})
		}
	}
}

func TestADamagedLineIsSkippedAndTheRestIsRead(t *testing.T) {
	for provider, cases := range transcripts {
		t.Run(provider, func(t *testing.T) {
			captured, err := os.ReadFile(filepath.Join(provider, "testdata", "plain.jsonl"))
			if err != nil {
				t.Fatal(err)
			}
			var damaged strings.Builder
			for line := range strings.Lines(string(captured)) {
				damaged.WriteString(line[:len(line)/2] + "\n\nnull\n[]\n" + line)
			}
			path := filepath.Join(t.TempDir(), "damaged.jsonl")
			if err := os.WriteFile(path, []byte(damaged.String()), 0o600); err != nil {
				t.Fatal(err)
			}
			page, err := shipped()[provider].Read(path, 0)
			if err != nil || !slices.Equal(page.Events, cases["plain"]) {
				t.Errorf("got %v (%v), want %v", page.Events, err, cases["plain"])
			}
		})
	}
}
