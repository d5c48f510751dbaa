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
)

const (
	madeFormat     = "made #{pane_id} #{pane_pid} #{pid} #{socket_path}"
	keptServerSign = "kept-server"
)

// roomy is larger than tmux's 80x24, so that a dialog shows the whole of its question.
var roomy = []string{"-x", "120", "-y", "40"}

func (t tmux) start(ctx context.Context, s Session) (Started, error) {
	// The pane may have been closed meanwhile, and then the command gets a session after all.
	if s.Reuse != nil {
		if started, err := t.respawn(ctx, s, s.Reuse.ID); err == nil {
			return started, nil
		}
	}
	if s.Beside != nil {
		session, _ := t.do(ctx, when(*s.Beside, isPane(*s.Beside), "display-message -p -t "+s.Beside.ID+" '#{session_id}'"))
		if session = strings.TrimSpace(session); session != "" {
			return t.startAsGuest(ctx, s, session)
		}
	}
	started, err := t.startSession(ctx, s)
	if errors.Is(err, errPersonsSession) && s.MayBeGuest {
		return t.startAsGuest(ctx, s, "="+s.Name)
	}
	return started, err
}

// errPersonsSession is ErrForeignSession for one that no spawn has made.
var errPersonsSession = fmt.Errorf("%w", ErrForeignSession)

func (t tmux) startSession(ctx context.Context, s Session) (Started, error) {
	fresh := append([]string{"new-session", "-d", "-s", s.Name}, roomy...)
	create := fresh
	for deadline := time.Now().Add(3 * time.Second); ; {
		started, err := t.makePane(ctx, s, t.creation(create, s))
		if err == nil || started.Pane.ID != "" || time.Now().After(deadline) {
			return started, err
		}
		switch said := err.Error(); {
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
// configuration, overrides what in it would lose the session.
func (t tmux) creation(create []string, s Session) [][]string {
	session, isMade := "="+s.Name+":", "#{m:*"+s.Mark+",#{pane_start_command}}"
	commands := [][]string{
		slices.Concat(create, []string{"-n", s.Name, "-P", "-F", madeFormat}, s.argv()),
		{"set-option", "-t", session, "destroy-unattached", "off"},
		{"set-option", "-t", session, "@spawn-owner", s.Owner},
		{"if-shell", "-F", "#{exit-unattached}", "set-option -s exit-unattached off ; display-message -p " + keptServerSign},
		// What follows acts on the current pane, and a hook of the user's may have split the window.
		{"if-shell", "-F", isMade, "", "run-shell -t " + session + " -C '#{W:#{P:#{?" + isMade + ",select-window -t #{pane_id} ; select-pane -t #{pane_id},}}}'"},
	}
	return append(commands, t.watching("", s.Reports)...)
}

func (s Session) argv() []string { return slices.Concat([]string{"--"}, s.Command, []string{s.Mark}) }

// respawn fails on a pane that is not dead, so it can end nothing.
func (t tmux) respawn(ctx context.Context, s Session, id string) (Started, error) {
	commands := [][]string{
		on(id, "respawn-pane", s.argv()...),
		on(id, "display-message", "-p", madeFormat),
		// Nothing of the last run may be read as this one's.
		on(id, "clear-history"),
		on(id, "select-pane", "-T", s.Name),
		on(id, "set-option", "-pu", "@spawn-title"),
		on(id, "set-option", "-pu", "@spawn-held"),
	}
	return t.makePane(ctx, s, append(commands, t.watching(id, s.Reports)...))
}

// startAsGuest adds a window to a session that is not spawn's, and changes nothing else of it.
// The pane needs no watching until the second call, since its command waits for the launcher.
func (t tmux) startAsGuest(ctx context.Context, s Session, session string) (Started, error) {
	create := slices.Concat([]string{"new-window", "-d", "-n", s.Name, "-P", "-F", madeFormat, "-t", session + ":"}, s.argv())
	started, err := t.makePane(ctx, s, [][]string{create})
	if err != nil {
		return started, err
	}
	_, err = t.do(ctx, t.watching(started.Pane.ID, s.Reports)...)
	return started, err
}

// makePane runs commands that print madeFormat. If they made a pane and then failed, it comes with the error, and has been closed.
func (t tmux) makePane(ctx context.Context, s Session, commands [][]string) (Started, error) {
	// tmux stops at a command that fails, so the last shows success. Waiting for the client to exit would add 2% to a launch.
	done := "done-" + s.Mark
	commands = append(commands, []string{"display-message", "-p", done})
	out, err := t.run(ctx, call{under: s.Under, dir: s.Dir, args: t.argv(commands...), done: done})
	started := t.parseMade(out, s)
	switch made := started.Pane.ID != ""; {
	case made && err != nil:
		err = errors.Join(err, t.close(ctx, started.Pane))
	case !made && err == nil:
		err = fmt.Errorf("tmux made no session, and gave no reason; check the folder of its socket, %s", cmp.Or(t.server.Socket, "under $TMUX_TMPDIR"))
	}
	return started, err
}

func (t tmux) parseMade(out string, s Session) (started Started) {
	for line := range strings.Lines(out) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 5)
		switch {
		case len(fields) == 5 && fields[0] == "made":
			started.Pane = Pane{Server: Server{t.server.Binary, fields[4]}, Session: s.Name, ID: fields[1], Mark: s.Mark}
			started.Pane.PID, _ = strconv.Atoi(fields[2])
			started.ServerPID, _ = strconv.Atoi(fields[3])
		case fields[0] == keptServerSign:
			started.Notes = append(started.Notes, "turned off tmux's exit-unattached for this server, which would have ended the agent")
		}
	}
	return started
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
		if len(fields) == 5 && fields[0] == "" {
			return false, errPersonsSession
		} else if len(fields) != 5 || fields[0] != s.Owner {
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
