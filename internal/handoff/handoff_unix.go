//go:build unix

package handoff

import (
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"slices"

	"github.com/spawn/spawn/internal/handoff/receiver"
)

type socket struct{ *net.UnixListener }

func (s socket) accept() (io.ReadWriteCloser, error) { return s.Accept() }

func listen(dir string) (offer, error) {
	address := filepath.Join(dir, rand.Text()[:12])
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: address})
	return offer{address, socket{listener}}, err
}

func checkSize(c receiver.Command) error {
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
