package claude

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/spawn/spawn/membrane"
)

// Observe reads sessions/PID.json, which claude keeps from the end of its start-up dialogs.
func (Claude) Observe(p membrane.Process) (membrane.Signal, error) {
	file := filepath.Join(p.Home, "sessions", strconv.Itoa(p.PID)+".json")
	var session struct {
		SessionID, Status, WaitingFor string
		StartedAt                     int64
	}
	data, _ := os.ReadFile(file)
	// SIGKILL leaves the file behind, for a later process with the same pid to find.
	if json.Unmarshal(data, &session) != nil || session.StartedAt != 0 && time.UnixMilli(session.StartedAt+1).Before(p.Started) {
		return membrane.Signal{File: file}, nil //nolint:nilerr // no file is how claude says that it is starting
	}
	return membrane.Signal{Status: session.Status, Detail: session.WaitingFor, Conversation: session.SessionID, File: file}, nil
}

// Locate goes straight to the project's folder, and searches the others only when it must.
func (c Claude) Locate(conv membrane.Conversation) (string, error) {
	const longestPlainName = 200 // beyond it, claude appends a hash
	dir, err := filepath.EvalSymlinks(conv.Dir)
	if err != nil || len(dir) > longestPlainName || strings.ContainsFunc(dir, func(r rune) bool { return r > unicode.MaxASCII }) {
		return c.Base.Locate(conv)
	}
	project := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return '-'
	}, dir)
	if found := membrane.FindFile(conv.Home, "projects/"+project+"/"+conv.ID+".jsonl"); found != "" || !conv.Expected {
		return found, nil
	}
	return c.Base.Locate(conv)
}
