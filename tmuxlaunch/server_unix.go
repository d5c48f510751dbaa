//go:build unix

package tmuxlaunch

import "strings"

var programs = []string{"tmux"}

func (c Client) dialect(s Server) dialect { return tmux{connection{c, s}} }

// enclosingSocket reads $TMUX, which is SOCKET,PID,SESSION; the path may hold commas.
func (c Client) enclosingSocket() string {
	fields := strings.Split(c.env().Get("TMUX"), ",")
	return strings.Join(fields[:max(len(fields)-2, 1)], ",")
}
