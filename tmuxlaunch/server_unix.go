//go:build unix

package tmuxlaunch

import (
	"errors"
	"net"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

var programs = []string{"tmux"}

func (c Client) dialect(s Server) dialect { return tmux{connection{c, s}} }

func signalNumber(name string) int { return int(unix.SignalNum(name)) }

// Deserted reports that no server can be listening on the socket. It runs no tmux, and so is not misled by a sandbox that forbids one.
func (s Server) Deserted() bool {
	conn, err := net.DialTimeout("unix", s.Socket, time.Second)
	if err == nil {
		_ = conn.Close()
	}
	return errors.Is(err, unix.ECONNREFUSED) || errors.Is(err, unix.ENOENT)
}

// enclosingSocket reads $TMUX, which is SOCKET,PID,SESSION; the path may hold commas.
func (c Client) enclosingSocket() string {
	fields := strings.Split(c.env().Get("TMUX"), ",")
	return strings.Join(fields[:max(len(fields)-2, 1)], ",")
}
