//go:build unix

package handoff

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

func listen(dir string) (string, net.Listener, error) {
	address := filepath.Join(dir, rand.Text()[:12])
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: address})
	return address, listener, err
}

func dial(address string) (net.Conn, error) {
	return net.DialUnix("unix", nil, &net.UnixAddr{Name: address})
}

// Exec replaces this process with the command, and returns only if it cannot.
// The exec itself closes the channel, so started is not needed here.
func (c Command) Exec(_ func()) error {
	if err := os.Chdir(c.Dir); err != nil {
		return err
	}
	err := syscall.Exec(c.Path, append([]string{c.Path}, c.Args...), c.Env)
	return fmt.Errorf("cannot run %s: %w", c.Path, err)
}

func (c Command) checkSize() error {
	const pointer = 8
	each, all := argLimits()
	total := len(c.Path)
	for _, word := range slices.Concat([]string{c.Path}, c.Args, c.Env) {
		if len(word) >= each {
			return fmt.Errorf("an argument, prompt or variable has %d bytes, and this system passes at most %d; put the text in a file for the agent to read", len(word), each-1)
		}
		total += len(word) + 1 + pointer
	}
	if total > all {
		return fmt.Errorf("the arguments and environment have %d bytes, and this system passes at most %d", total, all)
	}
	return nil
}
