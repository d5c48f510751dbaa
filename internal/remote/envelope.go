// Package remote carries a request to the spawn on another host, through the user's own OpenSSH client.
package remote

import (
	"bufio"
	"bytes"
	"compress/flate"
	"context"
	"encoding/base64"
	"encoding/gob"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/fault"
)

// Verb is the hidden command that opens an Envelope: `spawn _remote VERSION ENVELOPE|-`.
const Verb = "_remote"

// version goes up when the envelope, a request or a result changes so that an older spawn would misread it.
const version = "2"

// onStdin stands in the command line for an envelope that is the first line of stdin.
const onStdin = "-"

// maxEnvelope is above the longest text that a send takes.
const maxEnvelope = 8 << 20

// The far side's own exit codes, where ssh or a shell would use the same ones.
const (
	codeOtherVersion = 116
	codeNotInstalled = 117 // for 127
)

// Envelope is one request for another host. It travels as a single word of letters and digits, so that no
// login shell, of any kind, can read it as more. It is gob and not JSON, which would alter bytes that are not UTF-8.
type Envelope struct {
	Origin  caller.Origin
	Verb    string
	Request []byte
	Timeout time.Duration // 0 for none

	// Foreground marks a request that may end on the terminal. It gets no reply: the far side shows it, as these say.
	Foreground bool
	JSON       bool
	Framed     bool // its terminal only vouches for a person, so stderr must be told from stdout
}

// Pack encodes a request for an Envelope.
func Pack[Request any](request Request) []byte {
	var packed bytes.Buffer
	_ = gob.NewEncoder(&packed).Encode(request) // requests are plain values
	return packed.Bytes()
}

// Unpack decodes what Pack made.
func Unpack[Request any](packed []byte) (request Request, err error) {
	if gob.NewDecoder(bytes.NewReader(packed)).Decode(&request) != nil {
		return request, errMalformed
	}
	return request, nil
}

func (e Envelope) seal() string {
	var compressed bytes.Buffer
	w, _ := flate.NewWriter(&compressed, flate.BestSpeed) // a command line has little room
	_, _ = w.Write(Pack(e))
	_ = w.Close()
	return base64.RawURLEncoding.EncodeToString(compressed.Bytes())
}

var (
	// ErrOtherVersion means that the two hosts' spawns do not speak the same protocol.
	ErrOtherVersion = errors.New("its spawn speaks another version of the protocol; install the same release on both hosts")
	errMalformed    = fault.New(fault.Usage, "the request from the other host is malformed")
)

// Open reads the arguments that follow Verb. If the envelope comes on stdin, the caller holds
// that open for as long as it waits, and hangUp is called when it has gone.
func Open(args []string, stdin io.Reader, hangUp context.CancelFunc) (Envelope, error) {
	if len(args) != 2 || args[0] != version {
		return Envelope{}, ErrOtherVersion
	}
	sealed := args[1]
	if sealed == onStdin {
		sealed, _ = bufio.NewReader(io.LimitReader(stdin, 2*maxEnvelope)).ReadString('\n') // a part of one does not decode
		go func() {
			_, _ = io.Copy(io.Discard, stdin)
			hangUp()
		}()
	}
	compressed := base64.NewDecoder(base64.RawURLEncoding, strings.NewReader(sealed))
	packed, err := io.ReadAll(io.LimitReader(flate.NewReader(compressed), maxEnvelope))
	if err != nil {
		return Envelope{}, errMalformed
	}
	return Unpack[Envelope](packed)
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
