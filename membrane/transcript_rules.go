package membrane

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/tidwall/gjson"
)

// Transcript turns the JSON records of a conversation into events. They are the lines of its file, unless Records says otherwise.
type Transcript struct {
	// Records is the JSON path of the list of records in one document, or @this if that is the list.
	Records string `json:"records,omitempty" yaml:"records"`
	// Command holds the arguments, with {id}, with which the CLI prints the document or the lines. It is run when the Store's file has changed.
	Command []string `json:"command,omitempty" yaml:"command"`
	// Time is the JSON path of a record's stamp.
	Time string `json:"time,omitempty" yaml:"time"`
	// Rules are tried in order on each record, and every one that matches gives its event.
	Rules []EventRule `json:"rules,omitempty" yaml:"rules"`
}

// EventRule gives an event for a record. All but Event and the conditions' values are JSON paths into that.
type EventRule struct {
	Event EventKind `json:"event" yaml:"event"`
	// When holds, for each path, a regular expression that its whole value must match. A value that is missing is empty.
	When map[string]string `json:"when,omitempty" yaml:"when"`
	// Unless is the same for values that must not match.
	Unless map[string]string `json:"unless,omitempty" yaml:"unless"`

	// Text is the prompt, the reply, or why the turn was cut short. A list is joined.
	Text string `json:"text,omitempty" yaml:"text"`
	ID   string `json:"id,omitempty" yaml:"id"`
	// Count is for a rewound event, and is 1 without a path.
	Count    string `json:"count,omitempty" yaml:"count"`
	ResetsAt string `json:"resets_at,omitempty" yaml:"resets_at"`

	// These are for a spent event, and Cost for a billed one. Each may be a sum, as in "tokens.input - tokens.cached".
	Input  string `json:"input,omitempty" yaml:"input"`
	Cached string `json:"cached,omitempty" yaml:"cached"`
	Output string `json:"output,omitempty" yaml:"output"`
	Cost   string `json:"cost,omitempty" yaml:"cost"`
}

// Whole reports that the transcript cannot be read on from a place in a file.
func (t Transcript) Whole() bool { return t.Records != "" || len(t.Command) > 0 }

// ErrHalfWritten is the error for a document that is not whole JSON.
var ErrHalfWritten = errors.New("it is not whole JSON")

// ParseWhole returns the events of a document, or of all the lines, and how many records there are. An event's Offset is its record's index.
func (t Transcript) ParseWhole(data []byte) (events []Event, records int64, _ error) {
	parse := t.Parser()
	add := func(record []byte) {
		for _, event := range parse(record) {
			event.Offset = records
			events = append(events, event)
		}
		records++
	}
	if t.Records == "" {
		for line := range bytes.Lines(data) {
			if !bytes.HasSuffix(line, []byte("\n")) && !gjson.ValidBytes(line) {
				return nil, 0, ErrHalfWritten
			}
			add(line)
		}
		return events, records, nil
	}
	if !gjson.ValidBytes(data) {
		return nil, 0, ErrHalfWritten
	}
	list := gjson.GetBytes(data, t.Records)
	if list.Type != gjson.Null && !list.IsArray() {
		return nil, 0, fmt.Errorf("it has no list at %s", t.Records)
	}
	for _, record := range list.Array() {
		add([]byte(record.Raw))
	}
	return events, records, nil
}

// Read applies the Spec's rules to a file of lines. Any other transcript is the host's to read.
func (b Base) Read(path string, from int64) (Page, error) {
	t := b.Spec.Transcript
	if len(t.Rules) == 0 {
		return Page{}, errors.ErrUnsupported
	}
	if t.Whole() {
		return Page{Next: from}, nil
	}
	return ReadEvents(path, from, t.Parser())
}

// Parser returns the function that gives a record's events. That is not safe for concurrent use.
func (t Transcript) Parser() func(record []byte) []Event {
	conditions := make([][]condition, len(t.Rules))
	for i, rule := range t.Rules {
		conditions[i] = rule.conditions()
	}
	seen := map[string]string{} // most rules ask for the same few paths
	return func(data []byte) (events []Event) {
		record := gjson.ParseBytes(data)
		clear(seen)
		fails := func(c condition) bool {
			value, known := seen[c.path]
			if !known {
				value = textAt(record, c.path)
				seen[c.path] = value
			}
			return c.matches(value) != c.wanted
		}
		for i, rule := range t.Rules {
			if !slices.ContainsFunc(conditions[i], fails) {
				events = append(events, rule.event(record))
			}
		}
		// gjson reads what it can of a line that was torn.
		if len(events) == 0 || !gjson.ValidBytes(data) {
			return nil
		}
		return Stamped(timeAt(record, t.Time), events)
	}
}

type condition struct {
	path    string
	matches func(string) bool
	wanted  bool
}

// conditions come with the shortest paths first, since those tend to be the cheapest, and to rule most records out.
func (r EventRule) conditions() (all []condition) {
	for path, pattern := range r.When {
		all = append(all, condition{path: path, matches: matcher(pattern), wanted: true})
	}
	for path, pattern := range r.Unless {
		all = append(all, condition{path: path, matches: matcher(pattern)})
	}
	slices.SortFunc(all, func(a, b condition) int { return cmp.Compare(len(a.path), len(b.path)) })
	return all
}

func matcher(pattern string) func(string) bool {
	switch pattern {
	case regexp.QuoteMeta(pattern):
		return func(value string) bool { return value == pattern }
	case ".+":
		return func(value string) bool { return value != "" }
	}
	return compiled(whole(pattern)).MatchString
}

func whole(pattern string) string { return `\A(?s:` + pattern + `)\z` }

func (r EventRule) event(record gjson.Result) Event {
	event := Event{
		Kind: r.Event, Text: textAt(record, r.Text), ID: textAt(record, r.ID), ResetsAt: timeAt(record, r.ResetsAt),
		Count: int(sumAt(record, r.Count)),
		Usage: Usage{Input: int64(sumAt(record, r.Input)), Cached: int64(sumAt(record, r.Cached)), Output: int64(sumAt(record, r.Output)), CostUSD: sumAt(record, r.Cost)},
	}
	if r.Event == Rewound && r.Count == "" {
		event.Count = 1
	}
	return event
}
