package turn

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/spawn/spawn/membrane"
)

// progress is how far one prompt has got, by its transcript.
type progress struct {
	fingerprint string // of the prompt

	queued, begun, over bool
	overtaken           bool     // another turn has begun since
	said                []string // since the agent last acted
	failure             string
}

// after returns the progress once these events have happened.
func (p progress) after(events []membrane.Event) progress {
	for _, event := range events {
		switch kind := event.Kind; {
		case p.over:
			p.overtaken = p.overtaken || kind == membrane.Prompted
		case !p.begun && kind == membrane.Queued:
			p.queued = p.queued || p.isPrompt(event.Text)
		case !p.begun:
			p.begun = kind == membrane.Prompted && p.isPrompt(event.Text)
		case kind == membrane.Replied:
			p.said = append(p.said, event.Text)
		case kind == membrane.Acted:
			p.said = nil
		case kind == membrane.Finished:
			p.over = true
		case kind == membrane.Failed:
			p.over, p.failure = true, event.Text
		}
	}
	return p
}

func (p progress) isPrompt(text string) bool {
	return strings.Contains(fingerprint(text), p.fingerprint)
}

func (p progress) reply() string { return strings.TrimSpace(strings.Join(p.said, "")) }

// fingerprint is what survives an agent's tidying of a prompt's spaces and invisible characters.
func fingerprint(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Letter, unicode.Number, unicode.Punct) {
			return r
		}
		return -1
	}, norm.NFC.String(text))
}
