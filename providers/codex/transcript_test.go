package codex

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/spawn/spawn/membrane"
)

func TestAPromptCountsOnceFromTheLineThatAResumeWouldSend(t *testing.T) {
	whole, err := os.ReadFile(filepath.Join("testdata", "plain.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	cut, _, _ := bytes.Cut(whole, []byte(`"UserMessage"`))
	for name, content := range map[string][]byte{"whole": whole, "cut before its UserMessage": cut} {
		path := filepath.Join(t.TempDir(), "rollout.jsonl")
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		page, err := Codex{}.Read(path, 0)
		prompts := 0
		for _, event := range page.Events {
			if event.Kind == membrane.Prompted {
				prompts++
			}
		}
		if err != nil || prompts != 1 {
			t.Errorf("%s: %d prompts, and the error %v", name, prompts, err)
		}
	}
}
