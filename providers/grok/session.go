package grok

import (
	"cmp"
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spawn/spawn/membrane"
)

const activeList = "active_sessions.json"

type activeSession struct {
	ID     string    `json:"session_id"`
	PID    int       `json:"pid"`
	Opened time.Time `json:"opened_at"`
}

func activeSessions(home string) (sessions []activeSession) {
	data, _ := os.ReadFile(filepath.Join(home, activeList))
	_ = json.Unmarshal(data, &sessions) // a missing or half-written list names no session
	return sessions
}

// Holders reads the list of active sessions.
func (Grok) Holders(c membrane.Conversation) (holders []membrane.Holder, _ error) {
	for _, session := range activeSessions(c.Home) {
		if session.ID == c.ID && session.PID != 0 {
			holders = append(holders, membrane.Holder{PID: session.PID, Since: session.Opened})
		}
	}
	return holders, nil
}

// Observe names the session that a process has open, or had when it ended.
func (Grok) Observe(p membrane.Process) (membrane.Signal, error) {
	if p.Ended {
		id, err := lastLogged(p)
		return membrane.Signal{Conversation: id, Prompt: lastStoredPrompt(p.Home, cmp.Or(id, p.Conversation))}, err
	}
	signal := membrane.Signal{File: filepath.Join(p.Home, activeList)}
	latest := p.Started
	for _, session := range activeSessions(p.Home) {
		if session.PID == p.PID && !session.Opened.Before(latest) {
			signal.Status, signal.Conversation, latest = "open", session.ID, session.Opened
		}
	}
	return signal, nil
}

// lastStoredPrompt reads the history that a resume sends, which has a prompt a moment before the transcript does.
func lastStoredPrompt(home, id string) string {
	history := membrane.FindFile(home, "sessions/*/"+id+"/chat_history.jsonl")
	for line := range membrane.LinesBackward(history) {
		var message struct {
			Type    string
			Content []struct{ Text string }
		}
		if !membrane.DecodeLine(line, &message) || message.Type != "user" {
			continue
		}
		for _, part := range message.Content {
			if _, query, isPrompt := strings.Cut(part.Text, "<user_query>"); isPrompt {
				prompt, _, _ := strings.Cut(query, "</user_query>")
				return prompt
			}
		}
	}
	return ""
}

// lastLogged reads grok's log, since a hang-up takes the process off the list of active
// sessions, and grok takes a hook only at the price of its default profile.
func lastLogged(p membrane.Process) (id string, _ error) {
	const disorder = time.Minute // the interface's lines are written in batches
	latest := p.Started
	for line, err := range membrane.LinesBackward(filepath.Join(p.Home, "logs", "unified.jsonl")) {
		if err != nil {
			return "", err
		}
		var entry logEntry
		switch {
		case json.Unmarshal(line, &entry) != nil, entry.TS.IsZero():
		case entry.TS.Before(latest.Add(-disorder)):
			return id, nil
		case entry.PID == p.PID && entry.SID != "" && entry.TS.After(latest) && entry.entersSession():
			id, latest = entry.SID, entry.TS
		}
	}
	return id, nil
}

type logEntry struct {
	TS       time.Time
	PID      int
	SID, Msg string
	Ctx      struct{ Phase string }
}

// entersSession reports that the entry's session is the one in front. A crash loses the
// interface's last second of lines, but the end of a session's setup is written at once.
func (e logEntry) entersSession() bool {
	return e.Msg == "session.setup.phase" && e.Ctx.Phase == "response_ready" ||
		slices.Contains([]string{"session.create.done", "session.load.done", "prompt.acp_send.start"}, e.Msg)
}

// Locate goes straight to the project's folder, and searches the others only when it must.
func (g Grok) Locate(c membrane.Conversation) (string, error) {
	if c.Parent != "" {
		return "", nil // Read gives a sub-agent's tokens and its end with its parent's events
	}
	dir, _ := filepath.EvalSymlinks(c.Dir)
	project := strings.ReplaceAll(url.QueryEscape(dir), "+", "%20")
	session := membrane.FindFile(c.Home, "sessions/"+project+"/"+c.ID)
	const longestPlainName = 255
	if session == "" && (c.Expected || dir == "" || len(project) > longestPlainName) {
		session, _ = g.Base.Locate(c)
	}
	if session == "" {
		return "", nil
	}
	return filepath.Join(session, updatesFile), nil
}
