//go:build unix

package tmuxlaunch

import (
	"os"
	"strings"
)

var programs = []string{"tmux"}

var basics = []string{
	"HOME", "PATH", "SHELL", "USER", "LOGNAME", "TMPDIR", "TMUX_TMPDIR", "TERM", "TERMINFO", "TERMINFO_DIRS",
	"LANG", "LANGUAGE", "LC_*", "TZ", "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS", "XDG_*",
}

// FoldName returns the form in which this system compares the names of variables.
func FoldName(name string) string { return name }

func (s Server) dialect() dialect { return tmux{s} }

// enclosingSocket reads $TMUX, which is SOCKET,PID,SESSION; the path may hold commas.
func enclosingSocket() string {
	fields := strings.Split(os.Getenv("TMUX"), ",")
	return strings.Join(fields[:max(len(fields)-2, 1)], ",")
}
