// Package mockmodel stands in for the model APIs behind the agent CLIs,
// so that tests can run the real CLIs with no login and no network.
//
// A prompt scripts its own turn:
//
//	mock:sleep=3s          think for that long
//	mock:hold              think until Release
//	mock:tool=NAME {JSON}  call that tool, or NAMESPACE.NAME. Several are called in order. A script in the JSON is a sub-agent's
//	mock:run=COMMAND       ask to run the rest of the line, which raises a permission dialog
//	mock:sandboxed         with mock:run, do not ask codex to leave its sandbox
//	mock:say=TEXT          reply with the rest of the prompt
//	mock:woken=WORD        reply with that once the CLI has reported the end of a background task
//	mock:cut=2             break off the stream after the reply's text that many times, and then succeed
//	mock:fail              answer with an API error
//	mock:limit=2s          answer that a usage limit lifts after that long, or an hour if no time is given
//
// Any other prompt gets the reply that Reply returns.
package mockmodel

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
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

// Usage is a count of tokens.
type Usage struct {
	Input  int64 // not read from a cache
	Cached int64
	Output int64
}

// Model serves the APIs and remembers what it was asked.
type Model struct {
	mu       sync.Mutex
	requests []Request
	released chan struct{}
	cuts     map[string]int // by the prompts of the conversation
	answers  int64
	usage    Usage
}

// New returns a model that has heard nothing yet.
func New() *Model { return &Model{released: make(chan struct{}), cuts: map[string]int{}} }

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

// Usage returns the sum of what it has reported in whole answers to those requests, which include sub-agents'.
func (m *Model) Usage() Usage {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.usage
}

// Release ends every turn that mock:hold is holding.
func (m *Model) Release() {
	m.mu.Lock()
	defer m.mu.Unlock()
	close(m.released)
	m.released = make(chan struct{})
}

// sideUsage is large, so that a sum which takes in a side request is plainly wrong.
var sideUsage = Usage{Input: 7000, Cached: 5000, Output: 3000}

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
	heard := req.conversation()
	w.Header().Set("Content-Type", "text/event-stream")
	if api.side(req) || len(heard.prompts) == 0 {
		api.answer(w, req, answer{text: "Mock title", usage: sideUsage})
		return
	}
	m.mu.Lock()
	m.requests = append(m.requests, Request{Body: string(body), Prompts: heard.prompts, Text: req.text()})
	released := m.released
	m.mu.Unlock()

	s := parseScript(heard.prompts[len(heard.prompts)-1])
	if s.command != "" {
		s.calls = append(s.calls, api.run(req, s))
	}
	if heard.results == 0 && !think(r, s, released) {
		return
	}
	switch {
	case s.fail:
		refuse(w, http.StatusBadRequest, `{"type":"error","error":{"type":"invalid_request_error","message":"mock failure"}}`)
	case s.limit != 0:
		// The APIs give whole seconds.
		api.limit(w, time.Now().Add(s.limit+time.Second-1).Truncate(time.Second))
	case heard.results < len(s.calls):
		api.answer(w, req, answer{call: &s.calls[heard.results], usage: m.spend()})
	case heard.woken && s.woken != "":
		api.answer(w, req, answer{text: s.woken, usage: m.spend()})
	case m.takeCut(heard.prompts, s.cuts):
		api.answer(w, req, answer{text: s.reply, cut: true})
	default:
		api.answer(w, req, answer{text: s.reply, usage: m.spend()})
	}
}

// spend returns counts that no other answer has, and adds them to the sum.
func (m *Model) spend() Usage {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.answers++
	spent := Usage{Input: 100 + 3*m.answers, Cached: 1000 + 7*m.answers, Output: 10 + m.answers}
	m.usage = Usage{m.usage.Input + spent.Input, m.usage.Cached + spent.Cached, m.usage.Output + spent.Output}
	return spent
}

// takeCut reports whether this conversation's turn has had fewer cuts than it wants, and counts one if so.
func (m *Model) takeCut(prompts []string, wanted int) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	turn := strings.Join(prompts, "\x00")
	if m.cuts[turn] >= wanted {
		return false
	}
	m.cuts[turn]++
	return true
}

// think reports false if the agent gave up on the request meanwhile.
func think(r *http.Request, s script, released <-chan struct{}) bool {
	var elapsed <-chan time.Time
	if s.sleep != 0 {
		elapsed, released = time.After(s.sleep), nil
	} else if !s.hold {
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
