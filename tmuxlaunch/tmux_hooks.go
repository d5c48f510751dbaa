//go:build unix

package tmuxlaunch

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
)

// These hooks are how a pane reports its own end while no spawn command is there to see.
// A job that failed would print into the user's pane, so none does.
const (
	notify = `#{@spawn-notify} >/dev/null 2>&1`

	// The status goes to a file first, which needs neither spawn's binary nor the server's socket.
	leaveStatus = `echo #{@spawn-mark} #{?pane_dead_signal,signal #{pane_dead_signal},#{pane_dead_status}} >>#{@spawn-status}`
	// By now another server may have the socket, and a pane of this id.
	closeIfOurs = `tmux if-shell -F -t #{pane_id} "##{==:##{@spawn-mark},#{@spawn-mark}}" "kill-pane -t #{pane_id}"`
	// The second report shows that the server has outlived the pane, as it would not have in a shutdown.
	onDeath = `if-shell -F '#{@spawn-held}' '' { ` +
		`run-shell -b '( ` + leaveStatus + `; ` + notify + ` || ` + closeIfOurs + ` ) 2>/dev/null || true' ; ` +
		`run-shell -b -d 120 '` + notify + ` || true' }`

	titleDigits = "#{s/[^0-9]//:pane_title}"
	onTitle     = `if-shell -F '#{!=:` + titleDigits + `,#{@spawn-title}}' "run-shell -b '` + notify + ` || true'"`

	// A session takes its own hooks and options with it, so this hook is global, in a slot of its own, and each
	// session's command is a server option. That command fails on a server that is being killed, where no session was
	// closed by choice; the hook then removes itself. It is an if-shell, whose job keeps a server with no sessions alive.
	closedHook    = "session-closed[7629]"
	closedOption  = "@spawn-closed-#{session_id}"
	closedCommand = `#{E:##{@spawn-closed-#{hook_session}#}}`
	onClosed      = `if-shell -F '` + closedCommand + `' { ` +
		`if-shell 'set -- @spawn-closed-#{q:hook_session}; ` + closedCommand + `' '' 'set-hook -gu ` + closedHook + `' }`
)

// watching returns the commands that make a pane spawn's, and override what in the user's configuration
// would lose its exit status. id is the pane's, or "" for the current one.
func (t tmux) watching(id string, r Reports) [][]string {
	commands := [][]string{
		on(id, "set-option", "-p", "@spawn-mark", r.Mark),
		on(id, "set-option", "-p", "@spawn-notify", r.Notify),
		on(id, "set-option", "-p", "@spawn-status", shellescape.Quote(r.StatusFile)),
		on(id, "set-option", "-p", "remain-on-exit", "on"),
		on(id, "set-option", "-pq", "allow-set-title", "on"),
		on(id, "set-hook", "-p", "pane-died", onDeath),
		on(id, "set-option", "-s", closedOption, t.noteClosed(r)),
		// Each option that is set costs tmux a pass over all its windows, and -o spares that for one that is there.
		{"set-option", "-goq", closedHook, onClosed},
		startReaper(time.Now()),
	}
	if r.NotifyOnTitle {
		commands = append(commands, on(id, "set-hook", "-p", "pane-title-changed", onTitle))
	}
	return commands
}

// noteClosed is a session's shell command for onClosed. A pane outlives its session if it has been moved or linked to another.
func (t tmux) noteClosed(r Reports) string {
	program := shellescape.Quote(t.program())
	findPane := fmt.Sprintf(`pane=$(%s list-panes -a -F x -f '#{==:#{@spawn-mark},%s}')`, program, r.Mark)
	serverAnswers := program + ` set-option -su "$1"`
	note := fmt.Sprintf(`echo %s %s >>%s`, r.Mark, ClosedWord, shellescape.Quote(r.StatusFile))
	return fmt.Sprintf(`%s; %s && { [ -n "$pane" ] || %s; true; }`, findPane, serverAnswers, note)
}

// on returns a command for the pane with this id, or for the current one.
func on(id, command string, args ...string) []string {
	if id == "" {
		return slices.Concat([]string{command}, args)
	}
	return slices.Concat([]string{command, "-t", id}, args)
}

func (t tmux) adopt(ctx context.Context, p Pane, r Reports) (Pane, error) {
	kept, err := t.do(ctx, on(p.ID, "display-message", "-p", "#{remain-on-exit}"))
	if kept = strings.TrimSpace(kept); err != nil || p.Mark != "" || kept != "off" && kept != "0" {
		return p, err
	}
	if _, err := t.do(ctx, t.watching(p.ID, r)...); err != nil {
		return p, err
	}
	p.Mark = r.Mark
	return p, nil
}

func (t tmux) acknowledgeTitle(ctx context.Context, p Pane) error {
	_, err := t.do(ctx, when(p, isPane(p), fmt.Sprintf("set-option -pF -t %s @spawn-title '%s'", p.ID, titleDigits)))
	return err
}
