package codex

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spawn/spawn/membrane"
)

// A thread's first file is rollout-TIME-THREAD.jsonl. A rewind leaves that as it is, and goes on in
// rollout-TIME-THREAD_ROLLOUT.jsonl, under the day of the rewind.

// rolloutIDs returns the two ids in a file's name. A thread's first rollout has the thread's.
func rolloutIDs(name string) (thread, rollout string) {
	const idLength = 36
	name, rollout, _ = strings.Cut(strings.TrimSuffix(name, ".jsonl"), "_")
	thread = name[max(len(name)-idLength, 0):]
	return thread, cmp.Or(rollout, thread)
}

// Locate returns the thread's latest rollout. It lists the days since the time in the id, and one more at each end for time zones.
func (c Codex) Locate(conv membrane.Conversation) (string, error) {
	made := timeOf(conv.ID)
	if made.IsZero() {
		return c.Base.Locate(conv)
	}
	daysSince := max(int(time.Since(made).Hours()/24), 0)
	for days := daysSince + 2; days >= -1; days-- {
		if found := latestRollout(conv, made.AddDate(0, 0, days)); found != "" {
			return found, nil
		}
	}
	if !conv.Expected {
		return "", nil
	}
	return c.Base.Locate(conv)
}

func latestRollout(conv membrane.Conversation, day time.Time) (path string) {
	folder := filepath.Join(conv.Home, "sessions", day.Format("2006/01/02"))
	entries, _ := membrane.ListFolder(folder) // a folder that cannot be listed holds nothing to read
	var latest string
	for _, entry := range entries {
		thread, rollout := rolloutIDs(entry.Name())
		if thread == conv.ID && rollout > latest && strings.HasSuffix(entry.Name(), ".jsonl") { // ids sort by time
			path, latest = filepath.Join(folder, entry.Name()), rollout
		}
	}
	return path
}

// meta is the first line of a rollout.
type meta struct {
	ID, Cwd, Source string
	Root            string `json:"session_id"`
	Parent          string `json:"parent_thread_id"`
	// OwnFrom is the ordinal up to which a sub-agent's lines are copies of its parent's, with new stamps.
	OwnFrom int `json:"subagent_history_start_ordinal"`
	Base    struct {
		Rollout string `json:"thread_id"`
		Size    int    `json:"end_byte_offset"`
	} `json:"history_base"`
}

func readMeta(path string) meta {
	var first struct{ Payload meta }
	for line := range membrane.Lines(path) {
		membrane.DecodeLine(line, &first)
		break
	}
	return first.Payload
}

// beginning returns the events of the first line of a rollout that a rewind or a fork has made.
func (m meta) beginning(path string) (events []membrane.Event) {
	if base := locateBase(path, m.Base.Rollout); base != "" {
		events = append(events, membrane.Event{Kind: membrane.Inherited, Text: base, Count: m.Base.Size})
	}
	if thread, rollout := rolloutIDs(filepath.Base(path)); thread != rollout {
		events = append(events, membrane.Event{Kind: membrane.Rewound}) // what it inherits ends before the prompts that were taken back
	}
	return events
}

func locateBase(path, rollout string) string {
	if timeOf(rollout).IsZero() {
		return ""
	}
	home := filepath.Join(path, "..", "..", "..", "..", "..")
	var folders []string
	for _, days := range []int{0, -1, 1} {
		folders = append(folders, "sessions/"+timeOf(rollout).AddDate(0, 0, days).Format("2006/01/02"))
	}
	for _, folder := range slices.Concat(folders, []string{"archived_sessions"}) {
		if found := membrane.FindFile(home, folder+"/rollout-*"+rollout+".jsonl"); found != "" {
			return found
		}
	}
	return ""
}
