// Package remote runs spawn on another host, through the user's own OpenSSH client.
package remote

import (
	"bytes"
	"compress/flate"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spawn/spawn/internal/fault"
)

// Verb is the hidden command that opens an Envelope.
const Verb = "_remote"

// version goes up when the envelope, or the list that a host sends back, changes.
const version = "1"

// The far side's own exit codes, where ssh or a shell would use the same ones.
const (
	codeOtherVersion = 116
	codeNotInstalled = 117 // for 127
)

// Envelope is one command for another host. It travels as a single word of
// letters and digits, so that no login shell, of any kind, can read it as more.
type Envelope struct {
	Host   string // the name that the caller knows the host by
	Agent  bool   // the caller is an agent that asks
	Framed bool   // the terminal only vouches for a person, so stderr must be told from stdout
	Args   []string
}

func (e Envelope) seal() []string {
	var packed bytes.Buffer
	w, _ := flate.NewWriter(&packed, flate.BestSpeed) // a command line has little room
	_, _ = io.WriteString(w, strings.Join(slices.Concat([]string{e.Host, fmt.Sprint(e.Agent), fmt.Sprint(e.Framed)}, e.Args), "\x00"))
	_ = w.Close()
	return []string{"spawn", Verb, version, base64.RawURLEncoding.EncodeToString(packed.Bytes())}
}

// ErrOtherVersion means that the two hosts' spawns do not speak the same protocol.
var ErrOtherVersion = errors.New("its spawn speaks another version of the protocol; install the same release on both hosts")

// Open reads the arguments that follow Verb.
func Open(args []string) (Envelope, error) {
	const limit = 8 << 20
	if len(args) != 2 || args[0] != version {
		return Envelope{}, ErrOtherVersion
	}
	data, err := io.ReadAll(io.LimitReader(flate.NewReader(base64.NewDecoder(base64.RawURLEncoding, strings.NewReader(args[1]))), limit))
	words := strings.Split(string(data), "\x00")
	if err != nil || len(words) < 3 || len(data) == limit {
		return Envelope{}, fault.New(fault.Usage, "the command from the other host is malformed")
	}
	return Envelope{Host: words[0], Agent: words[1] == "true", Framed: words[2] == "true", Args: words[3:]}, nil
}

// ExitCode is what the far side exits with, for its command's code and Open's error.
func ExitCode(code int, err error) int {
	switch {
	case errors.Is(err, ErrOtherVersion):
		return codeOtherVersion
	case code == 127:
		return codeNotInstalled
	}
	return code
}
