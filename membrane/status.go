package membrane

import (
	"bytes"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/spawn/spawn/internal/bounded"
)

// StatusFile is one that a CLI keeps for each of its processes. All but File and Line are JSON paths into it, and may be empty.
type StatusFile struct {
	// File is a path under the Store's folder. {pid} in it is the agent's, or that of the nearest
	// descendant which has such a file, {id} is the conversation that it is in, and "*" is any part of a name.
	File string `json:"file,omitempty" yaml:"file"`
	// Status is for rules to match.
	Status string `json:"status,omitempty" yaml:"status"`
	// Detail is the question that goes with it.
	Detail string `json:"detail,omitempty" yaml:"detail"`
	// Conversation is its id, for a File with no {id}.
	Conversation string `json:"conversation,omitempty" yaml:"conversation"`
	// Started is when the process began. Without it, the file's own time tells one that an earlier process with that pid has left.
	Started string `json:"started,omitempty" yaml:"started"`
	// Line is for a log, in place of the paths. It is a regular expression, whose first group
	// is the conversation's id in the last whole line that it matches.
	Line string `json:"line,omitempty" yaml:"line"`
}

// status is what one such file says.
type status struct {
	Signal
	pid   int
	since time.Time // its process was running by then
}

// Observe reads the Spec's status file.
func (b Base) Observe(p Process) (Signal, error) {
	f := b.Spec.Status
	if f.File == "" {
		return Signal{}, errors.ErrUnsupported
	}
	pid := strconv.Itoa(p.PID)
	namesConversation := strings.Contains(f.File, "{id}")
	if !namesConversation && !strings.Contains(f.File, "*") {
		file := filepath.Join(p.Home, filepath.FromSlash(f.pattern(pid, "")))
		if s, ok := f.read(file); ok && s.isOf(p) {
			return s.Signal, nil
		}
		return Signal{File: file}, nil // a CLI may make it only once it is past its start
	}
	ids := []string{p.Conversation}
	if namesConversation {
		ids = append(ids, "*") // for when it has moved
	}
	for _, id := range ids {
		var latest status
		for s := range f.all(p.Home, pid, id) {
			if s.isOf(p) && s.since.After(latest.since) {
				latest = s
			}
		}
		if latest.File != "" {
			return latest.Signal, nil
		}
	}
	return Signal{}, nil
}

// Holders reads every process's status file, if those name the conversation.
func (b Base) Holders(c Conversation) (holders []Holder, _ error) {
	f := b.Spec.Status
	if f.Conversation+f.Line == "" && !strings.Contains(f.File, "{id}") {
		return nil, errors.ErrUnsupported
	}
	for s := range f.all(c.Home, "*", c.ID) {
		if s.Conversation == c.ID && s.pid != 0 {
			holders = append(holders, Holder{PID: s.pid, Since: s.since})
		}
	}
	return holders, nil
}

// isOf is false for a file that SIGKILL has left behind, for a later process with the same pid to find.
func (s status) isOf(p Process) bool {
	const coarsestStamp = 20 * time.Millisecond // a file's time may lag the clock by a tick
	return !s.since.Add(coarsestStamp).Before(p.Started)
}

func (f StatusFile) pattern(pid, id string) string {
	return strings.NewReplacer("{pid}", pid, "{id}", id).Replace(f.File)
}

// all yields the files for a pid and an id, of which either may be "*".
func (f StatusFile) all(home, pid, id string) iter.Seq[status] {
	parts := strings.NewReplacer(`\{pid\}`, `(?P<pid>\d+)`, `\{id\}`, `(?P<id>[^/]+)`, `\*`, `[^/]*?`).Replace(regexp.QuoteMeta(f.File))
	return func(yield func(status) bool) {
		name := compiled(parts + `$`)
		for file := range FindFiles(home, f.pattern(pid, id)) {
			match := name.FindStringSubmatch(filepath.ToSlash(file))
			s, ok := f.read(file)
			if match == nil || !ok {
				continue
			}
			s.pid, _ = strconv.Atoi(match[name.SubexpIndex("pid")])
			if i := name.SubexpIndex("id"); i >= 0 {
				s.Conversation = match[i]
			}
			if !yield(s) {
				return
			}
		}
	}
}

func (f StatusFile) read(file string) (s status, ok bool) {
	s.File = file
	if f.Status+f.Detail+f.Conversation+f.Started != "" {
		data, err := bounded.ReadFile(file, bounded.MB)
		if err != nil || !gjson.ValidBytes(data) { // it may be half written
			return s, false
		}
		doc := gjson.ParseBytes(data)
		s.Status, s.Detail, s.Conversation = textAt(doc, f.Status), textAt(doc, f.Detail), textAt(doc, f.Conversation)
		s.since = timeAt(doc, f.Started)
	}
	if f.Line != "" {
		s.Conversation = lastInLog(file, compiled(f.Line))
	}
	if s.since.IsZero() {
		info, err := os.Stat(file)
		if err != nil {
			return s, false
		}
		s.since = info.ModTime()
	}
	return s, true
}

// lastInLog returns the first group of the last line that matches, or "". Every look calls it, so it reads only the log's end.
func lastInLog(path string, pattern *regexp.Regexp) string {
	const firstTail, longestTail = 64 << 10, 4 * bounded.MB
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	log, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer log.Close()
	for length := int64(firstTail); ; length *= 4 {
		start := max(info.Size()-length, 0)
		tail := make([]byte, info.Size()-start)
		read, _ := log.ReadAt(tail, start) // what is missing holds no line
		lines := bytes.Split(tail[:read], []byte("\n"))
		for i := len(lines) - 2; i > 0 || i == 0 && start == 0; i-- { // the lines at either end may be parts
			if match := pattern.FindSubmatch(bytes.TrimSuffix(lines[i], []byte("\r"))); len(match) > 1 {
				return string(match[1])
			}
		}
		if start == 0 || length >= longestTail {
			return ""
		}
	}
}
