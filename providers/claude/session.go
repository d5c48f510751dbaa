package claude

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/spawn/spawn/membrane"
)

// status is the content of sessions/PID.json.
type status struct {
	SessionID, Status, WaitingFor string
	PID                           int
	StartedAt                     int64
}

func readStatus(file string) (session status, ok bool) {
	data, _ := os.ReadFile(file)
	ok = json.Unmarshal(data, &session) == nil
	return session, ok
}

// Observe reads sessions/PID.json, which claude keeps from the end of its start-up dialogs.
func (Claude) Observe(p membrane.Process) (membrane.Signal, error) {
	file := filepath.Join(p.Home, "sessions", strconv.Itoa(p.PID)+".json")
	session, ok := readStatus(file)
	// SIGKILL leaves the file behind, for a later process with the same pid to find.
	if !ok || session.StartedAt != 0 && time.UnixMilli(session.StartedAt+1).Before(p.Started) {
		return membrane.Signal{File: file}, nil // no file is how claude says that it is starting
	}
	return membrane.Signal{Status: session.Status, Detail: session.WaitingFor, Conversation: session.SessionID, File: file}, nil
}

// Holders reads every process's status file.
func (Claude) Holders(conv membrane.Conversation) ([]membrane.Holder, error) {
	folder := filepath.Join(conv.Home, "sessions")
	entries, err := membrane.ListFolder(folder)
	var holders []membrane.Holder
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		if session, ok := readStatus(filepath.Join(folder, entry.Name())); ok && session.SessionID == conv.ID && session.PID != 0 {
			holders = append(holders, membrane.Holder{PID: session.PID, Since: time.UnixMilli(session.StartedAt)})
		}
	}
	return holders, err
}

// Locate goes straight to the project's folder, and searches the others only when it must.
func (c Claude) Locate(conv membrane.Conversation) (string, error) {
	if conv.Parent != "" {
		return locateSubAgent(conv), nil
	}
	project, exact := projectFolder(conv.Dir)
	if found := membrane.FindFile(conv.Home, "projects/"+project+"/"+conv.ID+".jsonl"); found != "" || exact && !conv.Expected {
		return found, nil
	}
	return c.Base.Locate(conv)
}

// projectFolder returns a pattern for the folder under projects/ that holds dir's transcripts, and whether it is sure of it.
func projectFolder(dir string) (pattern string, exact bool) {
	const longestPlainName = 200 // beyond it, claude appends a hash
	resolved, err := filepath.EvalSymlinks(dir)
	exact = err == nil
	var name []byte
	for _, unit := range utf16.Encode([]rune(cmp.Or(resolved, dir))) {
		switch r := rune(unit); {
		case r > unicode.MaxASCII:
			name, exact = append(name, '-'), false // it may have been normalised first
		case unicode.IsLetter(r), unicode.IsDigit(r):
			name = append(name, byte(r))
		default:
			name = append(name, '-')
		}
	}
	if len(name) > longestPlainName {
		return string(name[:longestPlainName]) + "*", false
	}
	return string(name), exact
}
