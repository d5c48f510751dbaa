package transcript

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spawn/spawn/internal/bounded"
	"github.com/spawn/spawn/internal/child"
	"github.com/spawn/spawn/internal/plain"
	"github.com/spawn/spawn/membrane"
)

const (
	// maxDocument bounds a file that is read whole, and a command's output.
	maxDocument = 256 * bounded.MB
	// commandTimeout is for a caller with no earlier deadline of its own.
	commandTimeout = 30 * time.Second
)

// Documents reads the transcripts that can only be had whole: one JSON document that is rewritten, or what a command prints.
type Documents struct {
	Rules membrane.Transcript
	CLI   child.Command // with no arguments
}

// Document is such a transcript at one moment. An event's offset is its record's place in the list.
type Document struct {
	events  []membrane.Event
	Records int64
}

// Open reads a conversation. A file that is not there has no records.
func (d Documents) Open(ctx context.Context, id, path string) (Document, error) {
	if _, exists := sizeOf(path); !exists {
		return Document{}, nil
	}
	data, err := d.fetch(ctx, id, path)
	if err != nil {
		return Document{}, err
	}
	events, records, err := d.Rules.ParseWhole(data)
	return Document{events: events, Records: records}, err
}

func (d Documents) fetch(ctx context.Context, id, path string) ([]byte, error) {
	if len(d.Rules.Command) == 0 {
		return bounded.ReadFile(path, maxDocument)
	}
	command := d.CLI
	command.Limit = maxDocument
	out, err := Ask(ctx, command, d.Rules.Command, id)
	return []byte(out), err
}

// Ask runs the CLI with arguments that name a conversation, and returns what it prints.
func Ask(ctx context.Context, cli child.Command, template []string, id string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	for _, arg := range template {
		cli.Args = append(slices.Clip(cli.Args), membrane.Request{Conversation: id, Dir: cli.Dir}.Fill(arg))
	}
	out, err := cli.Run(ctx)
	if err == nil {
		return out.Stdout, nil
	}
	err = fmt.Errorf("%s %s: %w", cli.Path, strings.Join(cli.Args, " "), err)
	if last := out.Stderr[strings.LastIndex(out.Stderr, "\n")+1:]; last != "" {
		err = fmt.Errorf("%w: %s", err, plain.Line(last))
	}
	return "", err
}

// Read returns all the events from a record on.
func (d Document) Read(_ string, from int64) (membrane.Page, error) {
	return membrane.Page{Events: d.events[d.indexOf(from):], Next: max(from, d.Records)}, nil
}

// indexOf returns that of the first event whose record is not before this one.
func (d Document) indexOf(record int64) int {
	i, _ := slices.BinarySearchFunc(d.events, record, func(e membrane.Event, record int64) int { return int(e.Offset - record) })
	return i
}

// Reply returns that of a span, if its prompt is still where it was. A CLI may have rewritten the document since.
func (d Document) Reply(span Span) (reply string, found bool) {
	if !slices.ContainsFunc(d.prompts(), func(p prompt) bool { return p.record == span.From && p.digest == span.Prompt }) || span.Through >= d.Records {
		return "", false
	}
	reply, _ = ReplyBetween(d, "", span.From, span.Through) // its Read never fails
	return reply, true
}

// Stamp changes when a file does, or the write-ahead log that a database keeps beside it. It also returns when that last was.
func Stamp(path string) (stamp string, changed time.Time) {
	for _, file := range []string{path, path + "-wal"} {
		// A reader of a database leaves an empty log.
		if info, err := os.Stat(file); err == nil && (file == path || info.Size() > 0) {
			stamp += fmt.Sprintf("%d@%d;", info.Size(), info.ModTime().UnixNano())
			changed = later(changed, info.ModTime())
		}
	}
	return stamp, changed
}
