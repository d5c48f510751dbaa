package grok

import (
	"bytes"
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spawn/spawn/membrane"
)

// Observe names the session that a process has open, or had when it ended.
func (Grok) Observe(p membrane.Process) (membrane.Signal, error) {
	if p.Ended {
		id, err := lastLogged(p)
		return membrane.Signal{Conversation: id}, err
	}
	signal := membrane.Signal{File: filepath.Join(p.Home, "active_sessions.json")}
	var sessions []struct {
		ID     string    `json:"session_id"`
		PID    int       `json:"pid"`
		Opened time.Time `json:"opened_at"`
	}
	data, _ := os.ReadFile(signal.File)
	_ = json.Unmarshal(data, &sessions) // a missing or half-written list names no session
	latest := p.Started
	for _, session := range sessions {
		if session.PID == p.PID && !session.Opened.Before(latest) {
			signal.Status, signal.Conversation, latest = "open", session.ID, session.Opened
		}
	}
	return signal, nil
}

// lastLogged reads grok's log, since a hang-up takes the process off the list of active
// sessions, and grok takes a hook only at the price of its default profile.
func lastLogged(p membrane.Process) (id string, err error) {
	pid := []byte(`"pid":` + strconv.Itoa(p.PID) + `,`)
	parse := func(line []byte) (membrane.EventKind, string) {
		var entry struct {
			TS       time.Time
			SID, Msg string
		}
		if bytes.Contains(line, pid) && json.Unmarshal(line, &entry) == nil && entry.SID != "" && entry.TS.After(p.Started) &&
			slices.Contains([]string{"session.create.done", "session.load.done", "prompt.acp_send.start"}, entry.Msg) {
			id = entry.SID
		}
		return "", ""
	}
	for from := int64(0); ; {
		page, err := membrane.ReadLines(filepath.Join(p.Home, "logs", "unified.jsonl"), from, parse)
		if err != nil || page.Next == from {
			return id, err
		}
		from = page.Next
	}
}

// Locate goes straight to the project's folder, and searches the others only when it must.
func (g Grok) Locate(c membrane.Conversation) (string, error) {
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
	return filepath.Join(session, "updates.jsonl"), nil
}
