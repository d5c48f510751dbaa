// Package turn drives agents: it queues a prompt, delivers it and waits for its fate, and answers a dialog.
package turn

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/plain"
	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/membrane"
)

// MaxText is the most that one send takes.
const MaxText = 1 << 20

// Message is text for an agent.
type Message struct {
	Text    string
	Command bool // it is a slash command
	Force   bool // type it even though the state is unknown
	By      fate.By
	Sender  proc.ID // the calling process

	Timing Timing
	// Stay keeps the sender until the prompt is delivered, and withdraws it if the sender gives up.
	Stay           bool
	Wait           bool // for the turn that it starts; it implies Stay
	ThroughDialogs bool // a dialog does not end the waiting
}

// Timing says what a message does about a turn that is running.
type Timing int

// The timings.
const (
	InOrder   Timing = iota // it waits in the queue; but it passes one that is held, and is refused at a dialog
	Enqueue                 // it goes to the back of the queue, whatever the agent is doing
	Steer                   // it joins the turn
	Interrupt               // it ends the turn, and goes before the queue
)

func (m Message) stays() bool { return m.Stay || m.Wait }

// Result is how much is known of a message.
type Result string

// The results.
const (
	Submitted Result = "submitted" // the agent has taken it up
	Queued    Result = "queued"    // spawn has stored it, and will deliver it
	Typed     Result = "typed"     // it went to the terminal, and that is all that can be known
)

// Receipt is the outcome of a send.
type Receipt struct {
	Name   string     `json:"name"`
	Result Result     `json:"result"`
	Reply  string     `json:"reply"`
	Turn   *fate.Turn `json:"turn"` // nil for a provider that shows no state
}

// CleanText returns a prompt as an agent is to read it, however its file was saved.
func CleanText(raw string) (string, error) {
	text := strings.TrimRight(plain.Visible(strings.TrimPrefix(raw, "\ufeff")), "\n")
	switch {
	case len(raw) > MaxText:
		return "", fault.New(fault.Usage, "the text is over the limit of 1 MB; put it in a file for the agent to read")
	case !utf8.ValidString(raw):
		return "", fault.New(fault.Usage, "the text is not UTF-8; convert it first, for example with iconv")
	case strings.TrimSpace(text) == "":
		return "", fault.New(fault.Usage, "there is no text to send")
	}
	return text, nil
}

// asText returns what to paste so that the agent reads the message as text.
func (m Message) asText(spec membrane.Spec) (string, error) {
	text, err := CleanText(m.Text)
	slash := strings.HasPrefix(strings.TrimSpace(text), "/")
	switch {
	case err != nil:
		return "", err
	case spec.Shell:
		return text, nil
	case slash && !m.Command:
		return "", fault.New(fault.Usage, "the agent would run text that starts with / as a command: add --command if it is one, or start with another word")
	case m.Command && !slash:
		return "", fault.New(fault.Usage, "--command is for a slash command, which starts with /")
	case m.Command:
		return strings.TrimSpace(text), nil
	}
	if text, err = spec.Input.Guard(text); err != nil {
		return "", fault.Invalid(err)
	}
	// A sign in front can switch the box's mode, as "!" does to a shell's.
	if first, _ := utf8.DecodeRuneInString(text); !unicode.IsLetter(first) && !unicode.IsDigit(first) && first != ' ' {
		text = " " + text
	}
	// A last word such as "@file", or a final "\", opens a menu or swallows Enter.
	last := text[strings.LastIndexFunc(text, unicode.IsSpace)+1:]
	if strings.ContainsAny(last, `@\$#:/`) {
		text += " "
	}
	if limit := spec.Input.MaxBytes; limit > 0 && len(text) > limit {
		return "", fault.New(fault.Usage, "%s takes no paste of over %d bytes as text; put it in a file for the agent to read", spec.Name, limit)
	}
	return text, nil
}
