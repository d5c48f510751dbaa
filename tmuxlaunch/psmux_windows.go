package tmuxlaunch

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// psmux is the dialect of tmux for Windows, and holds all that differs:
//
//   - Each session has a server of its own, so pane ids repeat, and a target is a session's name.
//   - A call is one command, and its exit status of 0 does not prove that it did anything.
//   - It knows no pane's exit status, so a pane's command reports its own end, and the pane then closes.
type psmux struct{ connection }

const psmuxDataVar = "PSMUX_DATA_DIR"

func (psmux) oldest() [2]int { return [2]int{3, 4} }

func (m psmux) call(args ...string) call {
	c := call{args: args}
	if m.server.Socket != "" {
		c.env = []string{psmuxDataVar + "=" + m.server.Socket}
	}
	return c
}

func (m psmux) do(ctx context.Context, args ...string) (string, error) {
	out, err := m.run(ctx, m.call(args...))
	return strings.ReplaceAll(out, "\r\n", "\n"), err
}

type psmuxPane struct {
	Pane
	view    View
	active  bool // the session's name leads to it
	company bool // it is not alone in its session
}

// panes returns none for a session that is not there, or whose registration is stale.
func (m psmux) panes(ctx context.Context, session string) (panes []psmuxPane) {
	out, _ := m.do(ctx, "list-panes", "-s", "-t", session, "-F", "#{pane_id} #{pane_pid} #{pid} #{window_active}#{pane_active} #{session_attached} #{pane_title}")
	for line := range strings.Lines(out) {
		fields := append(strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 6), "")
		if len(fields) < 6 {
			continue
		}
		p := psmuxPane{Pane: Pane{Server: m.server, Session: session, ID: fields[0]}, active: fields[3] == "11", company: strings.Count(out, "\n") > 1}
		p.view = View{Found: true, Attached: fields[4] != "0", Title: fields[5]}
		p.PID, _ = strconv.Atoi(fields[1])
		p.view.ServerPID, _ = strconv.Atoi(fields[2])
		panes = append(panes, p)
	}
	return panes
}

func (m psmux) find(ctx context.Context, p Pane) (psmuxPane, bool) {
	for _, found := range m.panes(ctx, p.Session) {
		if found.ID == p.ID && found.PID == p.PID {
			return found, true
		}
	}
	return psmuxPane{}, false
}

func (m psmux) start(ctx context.Context, s Session) (Started, error) {
	if strings.Contains(s.Name, "__") {
		return Started{}, fmt.Errorf("psmux hides a session whose name holds two underscores; pick another name than %s", s.Name)
	}
	if _, err := m.client.Version(ctx, m.server); err != nil {
		return Started{}, err
	}
	// A session of spawn's own that is on its way out needs no help.
	for deadline := time.Now().Add(2 * time.Second); len(m.panes(ctx, s.Name)) > 0; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			return Started{}, ErrForeignSession
		}
	}
	create := m.call(append([]string{"new-session", "-d", "-s", s.Name, "-x", "120", "-y", "40", "--"}, s.Command...)...)
	create.dir = s.Dir
	for range 3 { // a stale registration swallows the first try
		if _, err := m.run(ctx, create); err != nil {
			return Started{}, err
		}
		if panes := m.panes(ctx, s.Name); len(panes) > 0 {
			_, err := m.do(ctx, "set-option", "-t", s.Name, "allow-set-title", "on")
			return Started{Pane: panes[0].Pane, ServerPID: panes[0].view.ServerPID}, err
		}
	}
	return Started{}, errors.New("psmux made no session, and gave no reason")
}

func (m psmux) look(ctx context.Context, queries []Query) ([]View, error) {
	views := make([]View, len(queries))
	for i, q := range queries {
		found, _ := m.find(ctx, q.Pane)
		views[i] = found.view
		if q.Screen && found.active {
			screen, err := m.do(ctx, "capture-pane", "-p", "-e", "-t", q.Pane.Session)
			views[i].Screen, views[i].Captured = screen, err == nil
		}
	}
	return views, ctx.Err() // a call that was cut short has not shown that a pane is missing
}

func (m psmux) current(ctx context.Context) (Pane, View, error) {
	for _, found := range m.panes(ctx, m.client.env().Get("PSMUX_SESSION")) {
		if found.ID == m.client.env().Get("TMUX_PANE") && found.Session != "" {
			return found.Pane, found.view, nil
		}
	}
	return Pane{}, View{}, ErrPaneGone
}

// on runs a command on a pane, which a session's name reaches only while it is the active one.
func (m psmux) on(ctx context.Context, p Pane, command string, args ...string) (string, error) {
	switch found, ok := m.find(ctx, p); {
	case !ok:
		return "", ErrPaneGone
	case !found.active:
		return "", fmt.Errorf("another pane is active in the psmux session %s; select the agent's again", p.Session)
	}
	return m.do(ctx, append([]string{command, "-t", p.Session}, args...)...)
}

func (m psmux) history(ctx context.Context, p Pane) (string, error) {
	return m.on(ctx, p, "capture-pane", "-p", "-J", "-S", "-")
}

// paste uses as many pastes as a command line's length calls for. paste-buffer could paste the clipboard.
func (m psmux) paste(ctx context.Context, p Pane, text string) error {
	const most = 20_000
	for text != "" {
		end := min(most, len(text))
		for end < len(text) && !utf8.RuneStart(text[end]) {
			end--
		}
		if _, err := m.on(ctx, p, "send-paste", base64.StdEncoding.EncodeToString([]byte(text[:end]))); err != nil {
			return err
		}
		text = text[end:]
	}
	return nil
}

func (m psmux) press(ctx context.Context, p Pane, keys []string) error {
	_, err := m.on(ctx, p, "send-keys", keys...)
	return err
}

func (psmux) acknowledgeTitle(context.Context, Pane) error { return nil }

func (psmux) adopt(_ context.Context, p Pane, _ Reports) (Pane, error) { return p, nil }

// hold can only read, since no pane here outlives its command.
func (m psmux) hold(ctx context.Context, panes []Pane, withHistory bool) ([]Held, error) {
	held := make([]Held, len(panes))
	for i, p := range panes {
		if _, held[i].Found = m.find(ctx, p); held[i].Found && withHistory {
			held[i].History, _ = m.history(ctx, p) // it fails while another pane is active
		}
	}
	return held, ctx.Err()
}

func (psmux) release(context.Context, Pane) error { return nil }

func (m psmux) close(ctx context.Context, panes ...Pane) (err error) {
	for _, p := range panes {
		err = errors.Join(err, m.closeOne(ctx, p))
	}
	return err
}

// closeOne leaves a session that has other panes, where this one closes by itself.
func (m psmux) closeOne(ctx context.Context, p Pane) error {
	for range 5 {
		if found, ok := m.find(ctx, p); !ok || found.company {
			return nil
		}
		_, _ = m.do(ctx, "kill-session", "-t", p.Session) // the next look says whether it worked
	}
	return fmt.Errorf("psmux did not close the session %s", p.Session)
}

func (m psmux) attach(p Pane, inside bool) call {
	if inside { // attach would refuse, and exit 0
		return m.call("switch-client", "-t", p.Session)
	}
	c := m.call("attach-session", "-t", p.Session)
	c.env = append(c.env, "PSMUX_SESSION=")
	return c
}

// globalEnv has nothing to give: no server outlives its one session.
func (psmux) globalEnv(context.Context) (string, error) { return "", nil }
