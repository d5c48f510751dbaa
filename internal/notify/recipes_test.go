//go:build unix

package notify

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"testing"

	"github.com/spawn/spawn/internal/environ"
	"github.com/spawn/spawn/internal/journal"
	"github.com/spawn/spawn/internal/testbed"
)

func TestTheDocumentedRecipesWork(t *testing.T) {
	b := newBed(t, "")
	w := testbed.New(t)
	w.Provide("jq", "curl")
	w.Write(w.Path("bin", "notify-send"), "#!/bin/sh\nprintf '%s|' \"$@\" >"+w.Path("shown"))
	b.Env = environ.List{"PATH=" + w.Path("bin"), "HOME=" + w.Home}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_ = os.WriteFile(w.Path("shown"), []byte(r.Method+" "+string(body)), 0o600) // the test reads it back
	}))
	defer server.Close()

	page, err := os.ReadFile("../../docs/log.md")
	testbed.Must(t, err)
	onLoopback := regexp.MustCompile(`https?://[^/\s]+`).ReplaceAllLiteralString(string(page), server.URL)
	recipes := regexp.MustCompile("(?s)```yaml\n(notify:.*?)```").FindAllStringSubmatch(onLoopback, -1)
	blocked := event("fix", journal.Blocked)
	blocked.Detail = `Run "$(date)"?`
	wants := []string{`--|spawn|fix blocked: Run "$(date)"?|`, "POST fix blocked", "POST " + blocked.JSON()}
	if len(recipes) != len(wants) {
		t.Fatalf("the page has %d recipes", len(recipes))
	}
	for i, recipe := range recipes {
		b.configure(recipe[1])
		b.post(blocked)
		b.drain(NewRunner(b.Notifier))
		testbed.Equal(t, recipe[1], w.Read(w.Path("shown")), wants[i])
	}
	testbed.Equal(t, "troubles", b.troubles(), nil)
}
