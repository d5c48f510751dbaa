//go:build unix

package tmuxlaunch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
)

const (
	madeFormat     = "made #{pane_id} #{pane_pid} #{pid} #{socket_path}"
	keptServerSign = "kept-server"
	titleDigits    = "#{s/[^0-9]//:pane_title}"

	// A failing job would print into the user's pane, and a pane that nobody closes would linger.
	onDeath = `run-shell -b '#{@spawn-notify} >/dev/null 2>&1 || ` +
		`( echo #{@spawn-mark} #{pane_dead_status} >#{@spawn-status}; tmux kill-pane -t #{pane_id} ) 2>/dev/null || true'`
	onTitle = `if-shell -F '#{!=:` + titleDigits + `,#{@spawn-title}}' "run-shell -b '#{@spawn-notify} >/dev/null 2>&1 || true'"`

	// Before 3.6, a tmux built with utempter misses about one exit in twenty, and runs
	// no hook until another child ends. This timer, which ends with the pane, gives it one.
	reaper = `if-shell -F -t #{pane_id} '##{pane_dead}' 'run-shell -b true' ; ` +
		`if-shell -F -t #{pane_id} '##{==:##{pane_id},#{pane_id}}' "run-shell -b -d 2 -t #{pane_id} -C '##{@spawn-reaper}'"`
	needsReaper = "#{m:3.[2-5]*,#{version}}"
)

func (t tmux) start(ctx context.Context, s Session) (Started, error) {
	// Roomier than tmux's 80x24, so that a dialog shows the whole of its question.
	fresh := []string{"new-session", "-d", "-s", s.Name, "-x", "120", "-y", "40"}
	create := fresh
	for deadline := time.Now().Add(3 * time.Second); ; {
		out, err := t.run(ctx, call{under: s.Under, dir: s.Dir, args: t.argv(t.creation(create, s)...)})
		if started, ok := t.parseMade(out, s); ok {
			if err != nil {
				err = errors.Join(err, t.close(ctx, started.Pane))
			}
			return started, err
		}
		if err == nil {
			err = fmt.Errorf("tmux made no session, and gave no reason; check the folder of its socket, %s", cmp.Or(t.server.Socket, "under $TMUX_TMPDIR"))
		}
		switch said := err.Error(); {
		case time.Now().After(deadline):
			return Started{}, err
		case strings.Contains(said, "duplicate session"):
			free, err := t.reclaim(ctx, s, deadline)
			if err != nil {
				return Started{}, err
			}
			create = fresh
			if free {
				create = []string{"new-window", "-t", "=" + s.Name + ":"}
			}
		case strings.Contains(said, "server exited"), strings.Contains(said, "lost server"), strings.Contains(said, "can't find session"):
			create = fresh // the last session was closing
		default:
			return Started{}, err
		}
	}
}

// creation makes the pane and, before the server can act on the user's
// configuration, overrides what in it would lose the pane or its exit status.
func (t tmux) creation(create []string, s Session) [][]string {
	session, isMade := "="+s.Name+":", "#{m:*"+s.Mark+",#{pane_start_command}}"
	commands := [][]string{
		slices.Concat(create, []string{"-n", s.Name, "-P", "-F", madeFormat, "--"}, s.Command, []string{s.Mark}),
		{"set-option", "-t", session, "destroy-unattached", "off"},
		{"set-option", "-t", session, "@spawn-owner", s.Owner},
		// What follows acts on the current pane, and a hook of the user's may have split the window.
		{"if-shell", "-F", isMade, "", "run-shell -t " + session + " -C '#{W:#{P:#{?" + isMade + ",select-window -t #{pane_id} ; select-pane -t #{pane_id},}}}'"},
		{"set-option", "-p", "@spawn-mark", s.Mark},
		{"set-option", "-p", "@spawn-notify", s.Notify},
		{"set-option", "-p", "@spawn-status", shellescape.Quote(s.StatusFile)},
		{"set-option", "-pF", "@spawn-reaper", reaper},
		{"set-option", "-p", "remain-on-exit", "on"},
		{"set-option", "-pq", "allow-set-title", "on"},
		{"set-hook", "-p", "pane-died", onDeath},
		{"if-shell", "-F", needsReaper, "run-shell -b -d 1 -C '#{@spawn-reaper}'"},
		{"if-shell", "-F", "#{exit-unattached}", "set-option -s exit-unattached off ; display-message -p " + keptServerSign},
	}
	if s.NotifyOnTitle {
		commands = append(commands, []string{"set-hook", "-p", "pane-title-changed", onTitle})
	}
	return commands
}

func (t tmux) parseMade(out string, s Session) (started Started, ok bool) {
	for line := range strings.Lines(out) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 5)
		switch {
		case len(fields) == 5 && fields[0] == "made":
			started.Pane = Pane{Server: Server{t.server.Binary, fields[4]}, Session: s.Name, ID: fields[1], Mark: s.Mark}
			started.Pane.PID, _ = strconv.Atoi(fields[2])
			started.ServerPID, _ = strconv.Atoi(fields[3])
			ok = true
		case fields[0] == keptServerSign:
			started.Notes = append(started.Notes, "turned off tmux's exit-unattached for this server, which would have ended the agent")
		}
	}
	return started, ok
}

// reclaim deals with a session that already has the name, and reports whether it is
// the owner's and holds none of the owner's panes. A pane whose launcher was killed
// ends by itself, so a live one is given time and never killed.
func (t tmux) reclaim(ctx context.Context, s Session, deadline time.Time) (free bool, err error) {
	out, err := t.do(ctx, []string{"list-panes", "-s", "-t", "=" + s.Name + ":", "-F", "#{@spawn-owner} #{pane_id} #{pane_pid} #{pane_dead} #{@spawn-mark}"})
	if err != nil {
		return false, nil // the session closed meanwhile, so the next try can make it
	}
	for line := range strings.Lines(out) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), " ")
		if len(fields) != 5 || fields[0] != s.Owner {
			return false, ErrForeignSession
		}
		pid, _ := strconv.Atoi(fields[2])
		switch pane := (Pane{ID: fields[1], PID: pid, Mark: fields[4]}); {
		case pane.Mark == "":
		case fields[3] == "1":
			_ = t.close(ctx, pane) // its own hook may have got there first
			return false, nil
		case time.Until(deadline) < time.Second:
			return false, fmt.Errorf("tmux session %s still runs process %d, of which there is no record; end it with `tmux kill-pane -t %s`", s.Name, pid, pane.ID)
		default:
			time.Sleep(10 * time.Millisecond)
			return false, nil
		}
	}
	return true, nil
}

func (t tmux) acknowledgeTitle(ctx context.Context, p Pane) error {
	_, err := t.do(ctx, when(p, isPane(p), fmt.Sprintf("set-option -pF -t %s @spawn-title '%s'", p.ID, titleDigits)))
	return err
}
