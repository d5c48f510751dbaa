package agent

import (
	"iter"
	"os"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/spawn/spawn/membrane"
)

// events yields a transcript's events from *offset to its end, and moves *offset along.
func events(m membrane.Membrane, path string, offset *int64) iter.Seq2[membrane.Event, error] {
	return func(yield func(membrane.Event, error) bool) {
		for path != "" {
			page, err := m.Read(path, *offset)
			if err != nil {
				yield(membrane.Event{}, err)
				return
			}
			if page.Next <= *offset {
				return
			}
			*offset = page.Next
			for _, event := range page.Events {
				if !yield(event, nil) {
					return
				}
			}
		}
	}
}

func hasPrompt(m membrane.Membrane, path string) bool {
	for event := range events(m, path, new(int64)) {
		if event.Kind == membrane.Prompted {
			return true
		}
	}
	return false
}

// Size is that of a transcript, or 0 if there is none yet.
func Size(path string) int64 {
	if info, err := os.Stat(path); err == nil {
		return info.Size()
	}
	return 0
}

// backwards offers ever longer tails of a transcript, until enough has what it needs or has had them all.
func backwards(m membrane.Membrane, path string, enough func([]membrane.Event) bool) error {
	for size, tail := Size(path), int64(256<<10); ; tail *= 4 {
		var found []membrane.Event
		for event, err := range events(m, path, new(max(size-tail, 0))) {
			if err != nil {
				return err
			}
			found = append(found, event)
		}
		if enough(found) || tail >= size {
			return nil
		}
	}
}

// lastReply returns the last unbroken run of what the agent said.
func lastReply(m membrane.Membrane, path string) (reply string, err error) {
	err = backwards(m, path, func(found []membrane.Event) bool {
		var pieces []string
		whole := false
		for _, event := range slices.Backward(found) {
			if event.Kind == membrane.Replied {
				pieces = append(pieces, event.Text)
			} else if whole = len(pieces) > 0 && event.Kind != membrane.Queued; whole {
				break
			}
		}
		slices.Reverse(pieces)
		reply = strings.TrimSpace(strings.Join(pieces, ""))
		return whole
	})
	return reply, err
}

// Switched returns the agent's permissions as its transcript last gave them, or "".
func (l *Look) Switched() (permissions string) {
	if l.provider == nil || !l.provider.Reads() {
		return ""
	}
	_ = backwards(l.provider, l.Record.Conversation.Transcript, func(found []membrane.Event) bool {
		prompts := 0
		for _, event := range found {
			switch event.Kind {
			case membrane.Switched:
				permissions = event.Text
			case membrane.Prompted:
				prompts++
			}
		}
		return permissions != "" || prompts > 1 // a whole turn without one: this CLI writes none
	})
	return permissions
}

// turn follows one prompt through a transcript.
type turn struct {
	path   string
	offset int64
	gist   string // of the prompt

	queued, begun, over bool
	overtaken           bool // another turn has begun since
	reply               strings.Builder
	failure             string
}

// advance reads what has been written since the last call.
func (t *turn) advance(m membrane.Membrane, path string) error {
	if t.path != "" && t.path != path {
		t.offset = 0 // the agent has moved to another conversation
	}
	t.path = path
	for event, err := range events(m, path, &t.offset) {
		if err != nil {
			return err
		}
		t.take(event)
	}
	return nil
}

func (t *turn) take(event membrane.Event) {
	switch kind := event.Kind; {
	case t.over:
		t.overtaken = t.overtaken || kind == membrane.Prompted
	case !t.begun:
		if (kind == membrane.Prompted || kind == membrane.Queued) && strings.Contains(gist(event.Text), t.gist) {
			t.begun, t.queued = kind == membrane.Prompted, t.queued || kind == membrane.Queued
		}
	case kind == membrane.Replied:
		t.reply.WriteString(event.Text)
	case kind == membrane.Acted:
		t.reply.Reset()
	case kind == membrane.Finished:
		t.over = true
	case kind == membrane.Failed:
		t.over, t.failure = true, event.Text
	}
}

// gist is what survives an agent's tidying of a prompt's spaces and invisible characters.
func gist(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Letter, unicode.Number, unicode.Punct) {
			return r
		}
		return -1
	}, norm.NFC.String(text))
}
