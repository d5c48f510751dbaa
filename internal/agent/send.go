package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/plain"
	"github.com/spawn/spawn/membrane"
)

// MaxText is the most that one send takes.
const MaxText = 1 << 20

// Message is text for an agent.
type Message struct {
	Text    string
	Command bool // it is a slash command
	Force   bool // type it even though the state is unknown
	Wait    bool // for the turn that it starts
}

// Result is how much is known of a message.
type Result string

// The results.
const (
	Submitted Result = "submitted" // the agent has taken it up
	Queued    Result = "queued"    // the agent will take it up after this turn
	Typed     Result = "typed"     // it went to the terminal, and that is all that can be known
)

// Delivery is the outcome of a send.
type Delivery struct {
	Name   string `json:"name"`
	Result Result `json:"result"`
	Reply  string `json:"reply"`
}

// Send delivers a message whole and once, and never to a dialog.
func (s *Supervisor) Send(ctx context.Context, name string, m Message) (Delivery, error) {
	r, err := s.Store.Load(name)
	if err != nil {
		return Delivery{}, err
	}
	text, err := m.asText(r.Shell)
	if err != nil {
		return Delivery{}, err
	}
	unlock, err := s.Store.LockInput(ctx, name)
	if errors.Is(err, context.DeadlineExceeded) {
		return Delivery{}, fault.New(fault.Timeout, "timed out behind another send to %s; nothing was typed", name)
	} else if err != nil {
		return Delivery{}, err
	}
	defer unlock()

	ready, err := s.awaitInput(ctx, name, m)
	if err != nil {
		return Delivery{}, ready.timedOut(err, "; nothing was typed")
	}
	transcript := ready.Record.Conversation.Transcript
	t := &turn{path: transcript, offset: Size(transcript), gist: gist(text)}
	result, err := s.deliver(ctx, ready, text, m, t)
	delivery := Delivery{Name: name, Result: result}
	if unlock(); err == nil && m.Wait {
		delivery.Reply, err = s.awaitReply(ctx, ready, t, m)
	}
	return delivery, err
}

// asText returns what to paste so that the agent reads the message as text.
func (m Message) asText(shell bool) (string, error) {
	text := strings.TrimRight(plain.Visible(strings.TrimPrefix(m.Text, "\ufeff")), "\n")
	slash := strings.HasPrefix(strings.TrimSpace(text), "/")
	switch {
	case len(m.Text) > MaxText:
		return "", fault.New(fault.Usage, "the text is over the limit of 1 MB; put it in a file for the agent to read")
	case !utf8.ValidString(m.Text):
		return "", fault.New(fault.Usage, "the text is not UTF-8; convert it first, for example with iconv")
	case strings.TrimSpace(text) == "":
		return "", fault.New(fault.Usage, "there is no text to send")
	case shell:
		return text, nil
	case slash && !m.Command:
		return "", fault.New(fault.Usage, "the agent would run text that starts with / as a command: add --command if it is one, or start with another word")
	case m.Command && !slash:
		return "", fault.New(fault.Usage, "--command is for a slash command, which starts with /")
	case m.Command:
		return strings.TrimSpace(text), nil
	}
	// A sign in front can switch the box's mode, as "!" does to a shell's.
	// A last word such as "@file", or a final "\", opens a menu or swallows Enter.
	if first, _ := utf8.DecodeRuneInString(text); !unicode.IsLetter(first) && !unicode.IsDigit(first) && first != ' ' {
		text = " " + text
	}
	last := text[strings.LastIndexFunc(text, unicode.IsSpace)+1:]
	if strings.ContainsAny(last, `@\$#:/`) {
		text += " "
	}
	return text, nil
}

// awaitInput returns a look at the agent at which a paste is safe.
func (s *Supervisor) awaitInput(ctx context.Context, name string, m Message) (*Look, error) {
	const flicker = time.Second // a screen that is being redrawn can show anything
	var rest calm
	var doubtful time.Time
	return s.follow(ctx, name, Pace{eager.First, patient.Last / 3, patient.Tick}, gaze{screen: true}, func(l *Look) (bool, error) {
		if err := l.reachable(); err != nil {
			return true, err
		}
		if l.provider == nil {
			return true, l.Fault(fault.BadMembrane, "%s", l.Detail)
		}
		queues := l.provider.Spec.Input.Queues
		switch atRest := rest.holds(l); {
		case m.Wait && !l.hasRules():
			return true, l.Fault(fault.Usage, "%s has no state rules, so --wait cannot tell when %s has finished", l.Provider, name)
		case l.State == membrane.Blocked:
			return true, l.AtDialog()
		case l.State == membrane.Starting,
			l.State == membrane.Working && (!queues || m.Wait || m.Command),
			l.State == membrane.Idle && queues && (m.Wait || m.Command) && !atRest:
			doubtful = time.Time{}
			return false, nil
		}
		err := l.obstacle(m.Force)
		if doubtful.IsZero() {
			doubtful = time.Now()
		}
		if err != nil && time.Since(doubtful) < flicker {
			return false, nil
		}
		return true, err
	})
}

func (l *Look) obstacle(force bool) error {
	draft, visible := l.provider.Reader().Draft(l.Screen)
	switch {
	case draft != "":
		return l.Fault(fault.Failed, "%s has an unsent draft in its box (%.60q); send or clear it in `spawn attach %[1]s`", l.Name, plain.Line(draft))
	case force || !l.hasRules():
		return nil
	case l.State == membrane.Unknown:
		return l.Fault(fault.Failed, "%s's state is unknown, so it could be at a dialog; see `spawn read %[1]s`, and use --force to type anyway", l.Name)
	case !visible && l.provider.Spec.Input.Box != "":
		return l.Fault(fault.Failed, "%s's input box is not on its screen, so a menu may be open; see `spawn read %[1]s`, and use --force to type anyway", l.Name)
	}
	return nil
}

// followRun is follow for one run of an agent, which must not end meanwhile.
func (s *Supervisor) followRun(ctx context.Context, of *Look, pace Pace, g gaze, done func(*Look) (bool, error)) (*Look, error) {
	return s.follow(ctx, of.Name, pace, g, func(l *Look) (bool, error) {
		if l.Record.Run.Mark != of.Record.Run.Mark {
			return true, l.Fault(fault.NotRunning, "%s was restarted meanwhile", l.Name)
		}
		stop, err := done(l)
		if !stop && err == nil && l.State.Over() {
			return true, l.NotRunning()
		}
		return stop, err
	})
}

// awaitReply follows the turn that a message started to its end.
func (s *Supervisor) awaitReply(ctx context.Context, sent *Look, t *turn, m Message) (string, error) {
	// An agent that is interrupted early writes no end, and a transcript can lag behind the screen.
	const lag = 2 * time.Second
	reads := sent.provider.Reads() && !m.Command
	var rest calm
	var ended time.Time
	pace := patient
	if !reads {
		pace.Last = 200 * time.Millisecond // no file will announce the end
	}
	l, err := s.followRun(ctx, sent, pace, gaze{}, func(l *Look) (bool, error) {
		atRest := rest.holds(l)
		if reads {
			if err := t.advance(sent.provider, l.Record.Conversation.Transcript); err != nil {
				return true, err
			}
		}
		if t.over && ended.IsZero() {
			ended = time.Now()
		}
		switch {
		case t.over: // the next command should not find it still working
			return l.State != membrane.Working || t.overtaken || time.Since(ended) > lag, nil
		case l.State == membrane.Blocked:
			return true, l.AtDialog()
		}
		return atRest && (!reads || time.Since(rest.since) > lag), nil
	})
	reply := strings.TrimSpace(t.reply.String())
	switch {
	case err != nil:
		return "", l.timedOut(err, "; it has the prompt")
	case t.failure != "":
		return "", l.Fault(fault.Failed, "%s's turn failed: %s", l.Name, t.failure)
	case reads && !t.over && reply == "":
		return "", fmt.Errorf("%s's turn ended without a reply; see `spawn read %[1]s`", l.Name)
	}
	return reply, nil
}
