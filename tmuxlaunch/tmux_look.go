//go:build unix

package tmuxlaunch

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// paneFormat holds only what spawn needs: each field costs tmux a search, for each pane.
const paneFormat = "#{pane_id} #{pane_pid} #{@spawn-mark} #{?pane_dead,dead:#{pane_dead_status}:#{pane_dead_signal},} " +
	"#{window_activity} #{pane_height} #{pane_title}"

// few is how many panes are cheaper to ask for one by one than to find among all.
const few = 4

type paneLine struct {
	pid    int
	height int
	mark   string
	view   View
}

// is makes the test of isPane.
func (l paneLine) is(p Pane) bool {
	return l.view.Found && l.mark == p.Mark && (l.pid == p.PID || l.pid == 0 && l.view.Dead)
}

func parsePane(line string) (id string, p paneLine) {
	fields := strings.SplitN(line, " ", 7)
	if len(fields) < 7 {
		return "", p
	}
	p.pid, _ = strconv.Atoi(fields[1])
	p.mark = fields[2]
	p.height, _ = strconv.Atoi(fields[5])
	p.view = View{Found: true, Title: fields[6]}
	p.view.Quiet, _ = strconv.ParseInt(fields[4], 10, 64)
	if death := strings.Split(fields[3], ":"); len(death) == 3 {
		p.view.Dead, p.view.ExitCode = true, exitCode(death[1], death[2])
	}
	return fields[0], p
}

func (t tmux) look(ctx context.Context, queries []Query) ([]View, error) {
	views, err := t.lookSparingly(ctx, queries)
	// A dead pane without a status is one that tmux has not reaped, which any job makes
	// it do, or one that a signal ended, which tmux 3.2 says only on the screen.
	var unreaped []int
	var again []Query
	for i, view := range views {
		if view.Dead && view.ExitCode == nil {
			unreaped, again = append(unreaped, i), append(again, Query{Pane: queries[i].Pane, Screen: true})
		}
	}
	if len(again) == 0 {
		return views, err
	}
	reaped, _ := t.lookOnce(ctx, again, "run-shell true") // its own hook may have closed it, and the server with it
	for n, view := range reaped {
		if notice := deadNotice().FindStringSubmatch(view.Screen); notice != nil && view.ExitCode == nil {
			view.ExitCode = exitCode("", notice[1])
		}
		if view.Found {
			views[unreaped[n]] = view
		}
	}
	return views, nil
}

// lookSparingly first asks which panes have printed. tmux searches all its panes for each
// command, so capturing every one would take a time that grows with the square of their number.
func (t tmux) lookSparingly(ctx context.Context, queries []Query) ([]View, error) {
	if !slices.ContainsFunc(queries, func(q Query) bool { return q.Quiet != 0 }) {
		return t.lookOnce(ctx, queries, "")
	}
	again := slices.Clone(queries)
	for i := range again {
		again[i].Screen = false
	}
	views, err := t.lookOnce(ctx, again, "")
	var changed []int
	again = again[:0]
	for i, view := range views {
		if q := queries[i]; q.Screen && view.Found && (q.Quiet == 0 || q.Quiet != view.Quiet) {
			changed, again = append(changed, i), append(again, q)
		}
	}
	if len(again) == 0 {
		return views, err
	}
	captured, err := t.lookOnce(ctx, again, "")
	if err != nil {
		return nil, err
	}
	for n, i := range changed {
		views[i] = captured[n]
	}
	return views, nil
}

var deadNotice = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`Pane is dead \((?:signal (\w+)|status \d+), .*\s*$`)
})

// lookOnce makes one call, which starts with the command first, and another if a hook of the user's has printed among the screens.
func (t tmux) lookOnce(ctx context.Context, queries []Query, first string) ([]View, error) {
	second := time.Now().Unix()
	seen, err := t.survey(ctx, queries, first, cheapestCapturing(queries))
	if errors.Is(err, errStrayOutput) {
		seen, err = t.survey(ctx, queries, first, labelled{})
	}
	if err != nil {
		return nil, err
	}
	views := make([]View, len(queries))
	for i, q := range queries {
		if pane := seen.panes[q.Pane.ID]; pane.is(q.Pane) {
			views[i] = pane.view
			views[i].Screen, views[i].Captured = seen.screens[i]
		}
		if views[i].Quiet >= second {
			views[i].Quiet = 0 // more output in this same second would not show
		}
		views[i].ServerPID = seen.serverPID
	}
	return views, nil
}

// surveyed is what one call has shown.
type surveyed struct {
	serverPID int
	panes     map[string]paneLine // by id
	screens   map[int]string      // by the number of the query
}

func (t tmux) survey(ctx context.Context, queries []Query, first string, screens capturing) (surveyed, error) {
	s := newScript()
	s.addf("%s", first)
	if len(queries) > few {
		s.addf("list-panes -a -F '%s'", paneFormat)
	} else {
		for _, q := range queries {
			s.addf("list-panes -t %s -F '%s'", q.Pane.ID, paneFormat)
		}
	}
	screens.ask(s, queries)
	answer, err := t.runScript(ctx, s)
	if err != nil {
		return surveyed{}, err
	}
	seen := surveyed{serverPID: answer.serverPID, panes: map[string]paneLine{}}
	for line := range strings.Lines(answer.head) {
		id, pane := parsePane(strings.TrimSuffix(line, "\n"))
		seen.panes[id] = pane
	}
	seen.screens, err = screens.read(answer, queries, seen.panes)
	return seen, err
}

func (t tmux) current(ctx context.Context) (Pane, View, error) {
	id := t.client.env().Get("TMUX_PANE")
	if !strings.HasPrefix(id, "%") {
		return Pane{}, View{}, ErrPaneGone
	}
	out, err := t.do(ctx, []string{"display-message", "-p", "-t", id, paneFormat + "\n#{session_name}\n#{pane_tty}\n#{session_attached}\n#{pid}"})
	lines := strings.Split(out, "\n")
	found, line := parsePane(lines[0])
	if err != nil || found != id || len(lines) < 5 {
		return Pane{}, View{}, cmp.Or(err, ErrPaneGone)
	}
	line.view.TTY, line.view.Attached = lines[2], lines[3] != "0"
	line.view.ServerPID, _ = strconv.Atoi(lines[4])
	return Pane{Server: t.server, Session: lines[1], ID: id, PID: line.pid, Mark: line.mark}, line.view, nil
}
