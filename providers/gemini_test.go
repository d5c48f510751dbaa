package providers_test

import (
	"errors"
	"os"
	"path/filepath"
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
