// Package mockmodel stands in for the model APIs behind the agent CLIs,
// so that tests can run the real CLIs with no login and no network.
//
// A prompt scripts its own turn:
//
//	mock:sleep=3s      think for that long
//	mock:hold          think until Release
//	mock:run=COMMAND   ask to run the rest of the line, which raises a permission dialog
//	mock:sandboxed     with mock:run, do not ask codex to leave its sandbox
//	mock:say=TEXT      reply with the rest of the prompt
//	mock:fail          answer with an API error
//
// Any other prompt gets the reply that Reply returns.
package mockmodel

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// Request is one request that an agent made for its conversation.
type Request struct {
	Body    string   // the JSON as it was sent
	Prompts []string // the user's prompts in the conversation so far
	Text    string   // all the text of its messages, also a prompt that the CLI has wrapped
}

// Model serves the APIs and remembers what it was asked.
type Model struct {
	mu       sync.Mutex
	requests []Request
	released chan struct{}
}

// New returns a model that has heard nothing yet.
func New() *Model { return &Model{released: make(chan struct{})} }

// Reply is the model's answer to a prompt with no script.
func Reply(prompt string) string {
	sum := sha256.Sum256([]byte(strings.Join(strings.Fields(prompt), " ")))
	return fmt.Sprintf("reply %x", sum[:6])
}

// Requests returns the requests so far, without the agents' side requests.
func (m *Model) Requests() []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Release ends every turn that mock:hold is holding.
func (m *Model) Release() {
	m.mu.Lock()
	defer m.mu.Unlock()
	close(m.released)
	m.released = make(chan struct{})
}

var (
	sleepScript = regexp.MustCompile(`mock:sleep=(\w+)`)
	runScript   = regexp.MustCompile(`mock:run=(.*)`)
	sayScript   = regexp.MustCompile(`(?s)mock:say=(.*)`)
)

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	api, ok := apis[r.URL.Path[strings.LastIndex(r.URL.Path, ":")+1:]]
	if !ok {
		http.NotFound(w, r)
		return
	}
	body, err := io.ReadAll(r.Body)
	var req request
	if err == nil {
		err = json.Unmarshal(body, &req)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	prompts, afterTool := req.conversation()
	w.Header().Set("Content-Type", "text/event-stream")
	if api.side(req) || len(prompts) == 0 {
		api.say(w, "Mock title")
		return
	}
	m.mu.Lock()
	m.requests = append(m.requests, Request{Body: string(body), Prompts: prompts, Text: req.text()})
	released := m.released
	m.mu.Unlock()

	prompt := prompts[len(prompts)-1]
	if !afterTool && !think(r, prompt, released) {
		return
	}
	switch run, say := runScript.FindStringSubmatch(prompt), sayScript.FindStringSubmatch(prompt); {
	case strings.Contains(prompt, "mock:fail"):
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusBadRequest)
		_, _ = io.WriteString(w, `{"type":"error","error":{"type":"invalid_request_error","message":"mock failure"}}`)
	case run != nil && !afterTool:
		api.run(w, req, strings.TrimSpace(run[1]))
	case say != nil:
		api.say(w, strings.TrimSpace(say[1]))
	default:
		api.say(w, Reply(prompt))
	}
}

// think reports false if the agent gave up on the request meanwhile.
func think(r *http.Request, prompt string, released <-chan struct{}) bool {
	var elapsed <-chan time.Time
	if sleep := sleepScript.FindStringSubmatch(prompt); sleep != nil {
		d, _ := time.ParseDuration(sleep[1])
		elapsed, released = time.After(d), nil
	} else if !strings.Contains(prompt, "mock:hold") {
		return true
	}
	select {
	case <-elapsed:
	case <-released:
	case <-r.Context().Done():
		return false
	}
	return true
}
