package providers_test

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/spawn/spawn/internal/transcript"
	"github.com/spawn/spawn/membrane"
)

func TestGeminiChatIsFoundUnderItsSandboxAndStandsOnlyWithAMessage(t *testing.T) {
	const (
		context = `{"id":"c","timestamp":"t","type":"user","content":[{"text":"<session_context>"}]}` + "\n"
		first   = `{"id":"1","timestamp":"t","type":"user","content":[{"text":"one"}]}` + "\n"
		second  = `{"id":"2","timestamp":"t","type":"user","content":[{"text":"two"}]}` + "\n"
	)
	home, gemini := t.TempDir(), shipped()["gemini"]
	path := filepath.Join(home, ".cache", ".gemini", "tmp", "project", "chats", "session-2027-01-02T13-35-611a9f01.jsonl")
	for content, standing := range map[string]bool{
		context:                                     false,
		context + first:                             true,
		context + first + `{"$rewindTo":"1"}`:       false,
		first + second + `{"$rewindTo":"2"}`:        true,
		first + second + `{"$rewindTo":"1"}`:        false,
		first + `{"$rewindTo":"1"}` + "\n" + second: true,
	} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
		found, _ := gemini.Locate(membrane.Conversation{ID: "611a9f01-e7d3-4ef3-a7e7-b679c9fda1d7", Home: filepath.Join(home, ".gemini")})
		if got, err := transcript.Survey(found, gemini.Describe().Store); found != path || err != nil || got.Standing != standing {
			t.Errorf("%s: found %q, with %+v (%v)", content, found, got, err)
		}
	}
}

func geminiChat(name string) string {
	return filepath.Join("manifests", "testdata", "gemini", name+".jsonl")
}

func TestGeminiChatsGiveTheirEvents(t *testing.T) {
	for name, want := range map[string]string{
		"plain":   `began prompted(hello) replied(reply 2cf24dba5fb0) spent finished`,
		"failed":  `began prompted(mock:fail) failed(…mock failure…)`,
		"refused": `began prompted(mock:run=env | tee ran) replied spent acted interrupted`,
		"limit":   `began prompted(mock:limit) limited(mock usage limit…)@18:02:05`,
		// The file that it attaches is no part of the prompt.
		"mention":   `began prompted(@a.txt read) replied(…) spent finished`,
		"sub-agent": `began prompted(…) replied spent acted spent replied(END) spent finished`,
		// After the rewind comes a restart.
		"rewound": `began prompted(mock:say=ONE) replied(ONE) spent finished began prompted(mock:say=TWO) replied(TWO) spent finished
			began prompted(mock:say=THREE) replied(THREE) spent finished rewound*2 began prompted(mock:say=FIVE) replied(FIVE) spent finished`,
	} {
		t.Run(name, func(t *testing.T) { expectOutline(t, eventsFrom(t, "gemini", geminiChat(name), 0), want) })
	}
}

func TestGeminiChatsAreReadWithoutTheScriptsNotes(t *testing.T) {
	notes := regexp.MustCompile(`(?m)^\{"spawn".*\n|,"followed":true`)
	for name, want := range map[string]string{
		"plain":   `began prompted(hello) replied(reply 2cf24dba5fb0) spent paused`,
		"failed":  `began prompted(mock:fail) failed(…mock failure…)`,
		"refused": `began prompted(mock:run=env | tee ran) replied spent acted interrupted`,
	} {
		t.Run(name, func(t *testing.T) {
			bare := notes.ReplaceAllString(contentOf(t, geminiChat(name)), "")
			expectOutline(t, eventsFrom(t, "gemini", written(t, bare), 0), want)
		})
	}
}
