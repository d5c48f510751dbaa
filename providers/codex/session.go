package codex

import (
	"path/filepath"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/spawn/spawn/membrane"
)

// Observe completes the thread's id, of which the title has the first 29 characters.
func (Codex) Observe(p membrane.Process) (membrane.Signal, error) {
	for word := range strings.FieldsSeq(p.Title) {
		id := strings.TrimSuffix(word, "...")
		if uuid.Validate(id) == nil {
			return membrane.Signal{Conversation: id}, nil
		}
		if uuid.Validate(id+"0000000") == nil {
			if lock := membrane.FindFile(p.Home, "thread-writer-locks/"+id+"*.lock"); lock != "" {
				return membrane.Signal{Conversation: strings.TrimSuffix(filepath.Base(lock), ".lock")}, nil
			}
		}
	}
	return membrane.Signal{}, nil
}

// Locate tries the days around the time in the id, which hold it in any time zone.
func (c Codex) Locate(conv membrane.Conversation) (string, error) {
	id, err := uuid.Parse(conv.ID)
	if err != nil || id.Version() != 7 {
		return c.Base.Locate(conv)
	}
	made := time.Unix(id.Time().UnixTime())
	for _, days := range []int{0, -1, 1} {
		day := made.AddDate(0, 0, days).Format("2006/01/02")
		if found := membrane.FindFile(conv.Home, "sessions/"+day+"/rollout-*-"+conv.ID+".jsonl"); found != "" {
			return found, nil
		}
	}
	if !conv.Expected {
		return "", nil
	}
	return c.Base.Locate(conv)
}
