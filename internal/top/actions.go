package top

import (
	"context"
	"slices"
	"strings"
	"sync"

	tea "charm.land/bubbletea/v2"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/notes"
	"github.com/spawn/spawn/internal/ops"
)

// Each key calls the verb of its name, as the same caller, and so can do nothing that the command would refuse.

func (m *model) send(to key, text string) tea.Cmd {
	return m.begin("send "+to.name, func(ctx context.Context) (string, error) {
		receipt, err := m.fleet.Ops.Send(ctx, m.fleet.Caller, ops.SendRequest{Host: to.host, Name: to.name, Text: text})
		return string(receipt.Result), err
	})
}

func (m *model) answer(to key, yes bool, question string) tea.Cmd {
	return m.begin("answer "+to.name, func(ctx context.Context) (string, error) {
		answered, err := m.fleet.Ops.Answer(ctx, m.fleet.Caller, ops.AnswerRequest{Host: to.host, Name: to.name, Yes: yes, Question: question})
		return answered.Sentence(), err
	})
}

func (m *model) restart(to key, _ string) tea.Cmd {
	return m.begin("restart "+to.name, func(ctx context.Context) (string, error) {
		return sentenceOf(m.fleet.Ops.Restart(ctx, m.fleet.Caller, ops.RestartRequest{Host: to.host, Names: []string{to.name}}))
	})
}

func (m *model) stop(to key, _ string) tea.Cmd {
	return m.begin("stop "+to.name, func(ctx context.Context) (string, error) {
		return sentenceOf(m.fleet.Ops.Stop(ctx, m.fleet.Caller, ops.StopRequest{Host: to.host, Names: []string{to.name}}))
	})
}

func sentenceOf(done []agent.Status, err error) (string, error) {
	if len(done) == 0 {
		return "", err
	}
	return done[0].Sentence(), err
}

// action is a verb that a key has begun.
type action struct {
	title string
	over  chan struct{}
	said  string // set before over is closed
}

// outcome is what an action has to say, on one line.
type outcome struct {
	of   *action
	text string
}

// actions are those whose outcomes have not been shown yet.
type actions struct {
	ctx     context.Context
	pending []*action
}

func (m *model) begin(title string, do func(context.Context) (string, error)) tea.Cmd {
	a := &action{title: title, over: make(chan struct{})}
	m.message, m.actions.pending = title+"…", append(m.actions.pending, a)
	var hearing sync.Mutex
	var heard []string
	ctx := notes.Listen(m.actions.ctx, func(note string) {
		hearing.Lock()
		defer hearing.Unlock()
		heard = append(heard, note)
	})
	go func() {
		defer close(a.over)
		result, err := do(ctx)
		a.said = oneLine(heard, result, err)
	}()
	return func() tea.Msg {
		<-a.over
		return outcome{a, a.said}
	}
}

func (s *actions) shown(a *action) {
	s.pending = slices.DeleteFunc(s.pending, func(other *action) bool { return other == a })
}

// finish waits for what is still under way when the dashboard has closed, so that no prompt is dropped and no restart is left half done.
func (s *actions) finish(ctx context.Context) {
	for _, a := range s.pending {
		select {
		case <-a.over:
		default:
			notes.Tellf(ctx, "waiting for %s to finish", a.title)
			<-a.over
		}
		notes.Tellf(ctx, "%s: %s", a.title, a.said)
	}
}

func oneLine(notes []string, result string, err error) string {
	if err != nil {
		result = err.Error()
	}
	return strings.Join(strings.Fields(strings.Join(append(notes, result), " ")), " ")
}
