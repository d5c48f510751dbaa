//go:build unix

package tmuxlaunch

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// paneFormat holds only what spawn needs: each field costs tmux a search, for each pane.
const paneFormat = "#{pane_id} #{pane_pid} #{@spawn-mark} #{?pane_dead,dead:#{pane_dead_status}:#{pane_dead_signal},} #{window_activity} #{pane_title}"

// few is how many panes are cheaper to ask for one by one than to find among all.
const few = 4

type paneLine struct {
	pid  int
	mark string
	view View
}

func parsePane(line string) (id string, p paneLine) {
	fields := strings.SplitN(line, " ", 6)
	if len(fields) < 6 {
		return "", p
	}
	p.pid, _ = strconv.Atoi(fields[1])
	p.mark = fields[2]
	p.view = View{Found: true, Title: fields[5]}
	p.view.Quiet, _ = strconv.ParseInt(fields[4], 10, 64)
	if death := strings.Split(fields[3], ":"); len(death) == 3 {
		p.view.Dead, p.view.ExitCode = true, exitCode(death[1], death[2])
	}
	return fields[0], p
}

func exitCode(status, signal string) *int {
	if n, err := strconv.Atoi(status); err == nil {
		return &n
	}
	if n, err := strconv.Atoi(signal); err == nil {
		return new(128 + n)
	}
	return nil
}

func (t tmux) look(ctx context.Context, queries []Query) ([]View, error) {
	views, err := t.lookSparingly(ctx, queries)
	// A dead pane without a status is one that tmux has not reaped, which any job makes
	// it do, or one that a signal ended, which tmux 3.2 says only on the screen.
	for i, view := range views {
		if !view.Dead || view.ExitCode != nil {
			continue
		}
		again, err := t.lookOnce(ctx, []Query{{Pane: queries[i].Pane, Screen: true}}, "run-shell true\n")
		if err != nil {
			continue // its own hook closed it, and the server with it
		}
		views[i] = again[0]
		if notice := deadNotice().FindStringSubmatch(again[0].Screen); notice != nil && again[0].ExitCode == nil {
			views[i].ExitCode = exitCode("", notice[1])
		}
	}
	return views, err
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

// lookOnce gives tmux a command a line, since a chain would stop at the first missing pane.
func (t tmux) lookOnce(ctx context.Context, queries []Query, first string) ([]View, error) {
	fence := rand.Text() // no pane can have printed it
	var script strings.Builder
	script.WriteString(first)
	if len(queries) > few {
		fmt.Fprintf(&script, "list-panes -a -F '%s'\n", paneFormat)
	} else {
		for _, q := range queries {
			fmt.Fprintf(&script, "list-panes -t %s -F '%s'\n", q.Pane.ID, paneFormat)
		}
	}
	for i, q := range queries {
		if q.Screen {
			fmt.Fprintf(&script, "display-message -p -t %s %s%d ; capture-pane -ep -t %[1]s\n", q.Pane.ID, fence, i)
		}
	}
	fmt.Fprintf(&script, "display-message -p %send\n", fence)

	second := time.Now().Unix()
	out, err := t.run(ctx, call{args: t.argv([]string{"source-file", "-"}), stdin: script.String()})
	out, complete := strings.CutSuffix(out, fence+"end\n")
	if !complete {
		return nil, cmp.Or(err, errors.New("tmux: the server went away"))
	}
	parts := strings.Split(out, fence)
	panes := map[string]paneLine{}
	for line := range strings.Lines(parts[0]) {
		id, pane := parsePane(strings.TrimSuffix(line, "\n"))
		panes[id] = pane
	}
	views := make([]View, len(queries))
	for i, q := range queries {
		if pane := panes[q.Pane.ID]; pane.pid == q.Pane.PID && pane.mark == q.Pane.Mark {
			views[i] = pane.view
			if pane.view.Quiet >= second {
				views[i].Quiet = 0 // more output in this same second would not show
			}
		}
	}
	for _, part := range parts[1:] {
		index, screen, _ := strings.Cut(part, "\n")
		if i, err := strconv.Atoi(index); err == nil && views[i].Found {
			views[i].Screen, views[i].Captured = screen, true
		}
	}
	return views, nil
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

func (t tmux) history(ctx context.Context, p Pane) (string, error) {
	out, err := t.do(ctx, when(p, isPane(p), "capture-pane -pJ -S - -t "+p.ID))
	if err == nil && out == "" {
		err = ErrPaneGone
	}
	return deadNotice().ReplaceAllString(out, ""), err
}
