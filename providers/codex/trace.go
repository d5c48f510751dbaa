package codex

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/spawn/spawn/membrane"
)

// Trace finds the threads that have been written to since the run's own was. A transcript does not say which
// process wrote it, but the snapshot of a thread's shell has that process's variables, and a crash leaves it behind.
func (c Codex) Trace(run membrane.Run) ([]membrane.Visit, error) {
	own, foreign, err := snapshots(run)
	if err != nil {
		return nil, err
	}
	threads, err := threadsBegun(run)
	if err != nil {
		return nil, err
	}
	for _, id := range own { // one that was resumed began earlier
		if threads[id], err = c.Locate(membrane.Conversation{ID: id, Home: run.Home}); err != nil {
			return nil, err
		}
	}
	var visits []membrane.Visit
	since := run.Started
	if run.Conversation != "" {
		path, err := c.Locate(membrane.Conversation{ID: run.Conversation, Home: run.Home})
		if err != nil {
			return nil, err
		}
		since = slices.MaxFunc([]time.Time{since, timeOf(run.Conversation), modified(path)}, time.Time.Compare)
		visits = append(visits, membrane.Visit{Conversation: run.Conversation, At: since, Certainty: membrane.Proven})
	}
	for id, path := range threads {
		visit := membrane.Visit{Conversation: id, At: modified(path), Certainty: membrane.Proven}
		if !visit.At.After(since) {
			continue
		}
		switch dir, interactive := origin(path); {
		case !interactive:
			continue
		case slices.Contains(own, id):
		// With no snapshot of the run's at all, the user's config may be keeping its variables out of them.
		case len(own) > 0 && slices.Contains(foreign, id), !sameFolder(dir, run.Dir):
			continue
		default:
			visit.Certainty = membrane.Possible
		}
		visits = append(visits, visit)
	}
	return visits, nil
}

// snapshots sorts the threads that were opened during the run by whether their shell had its variables.
func snapshots(run membrane.Run) (own, foreign []string, err error) {
	folder := filepath.Join(run.Home, "shell_snapshots")
	entries, err := membrane.ListFolder(folder)
	for _, entry := range entries {
		id, _, _ := strings.Cut(entry.Name(), ".")
		path := filepath.Join(folder, entry.Name())
		if made := modified(path); uuid.Validate(id) != nil || made.Before(run.Started) || made.After(run.Ended) {
			continue
		}
		script, _ := os.ReadFile(path) // codex deletes it when the thread closes
		if exportsAll(string(script), run.Env) {
			own = append(own, id)
		} else {
			foreign = append(foreign, id)
		}
	}
	return own, foreign, err
}

// exportsAll reports whether a script sets each NAME=value, however its shell quotes that.
func exportsAll(script string, env []string) bool {
	unquote := strings.NewReplacer(`"`, "", "'", "", `\`, "")
	script = unquote.Replace(script)
	return len(env) > 0 && !slices.ContainsFunc(env, func(entry string) bool { return !strings.Contains(script, " "+unquote.Replace(entry)+"\n") })
}

// threadsBegun returns the latest transcript of each thread that began during the run, by its id. It lists only those days.
func threadsBegun(run membrane.Run) (map[string]string, error) {
	threads := map[string]string{}
	for day := run.Started.AddDate(0, 0, -1); day.Before(run.Ended.AddDate(0, 0, 2)); day = day.AddDate(0, 0, 1) { // in any time zone
		folder := filepath.Join(run.Home, "sessions", day.Format("2006/01/02"))
		entries, err := membrane.ListFolder(folder)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			id, _ := rolloutIDs(entry.Name())
			if began := timeOf(id); began.After(run.Started) && !began.After(run.Ended) {
				threads[id] = filepath.Join(folder, entry.Name())
			}
		}
	}
	return threads, nil
}

// origin reads a transcript's first line. A subagent's thread and one of `codex exec` are not interactive.
func origin(path string) (dir string, interactive bool) {
	meta := readMeta(path)
	return meta.Cwd, meta.Source == "cli"
}

// timeOf returns when a thread began, or the zero time if its id does not say.
func timeOf(id string) time.Time {
	parsed, err := uuid.Parse(id)
	if err != nil || parsed.Version() != 7 {
		return time.Time{}
	}
	return time.Unix(parsed.Time().UnixTime())
}

func modified(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

func sameFolder(shown, dir string) bool {
	resolved, _ := filepath.EvalSymlinks(dir)
	return shown == dir || shown == resolved
}
