package remote

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/environ"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/paths"
	"github.com/spawn/spawn/internal/plain"
)

// Terminal says whether a request gets one on the far side, which would make its caller a person there.
type Terminal int

// The choices. Only a person gets anything but None.
const (
	None        Terminal = iota
	Vouching             // for approval alone; the streams work as with None
	Interactive          // this terminal, both ways
)

// Session is one run of spawn on another host.
type Session struct {
	Env      environ.List // ssh's; none of it goes to the host
	Paths    paths.Paths
	Envelope Envelope // its Origin names the host
	Terminal Terminal
}

// Streams are where a session in the foreground reads and writes.
type Streams struct {
	Stdin          io.Reader // nil if it reads none
	Stdout, Stderr io.Writer
}

// Show runs a request that may end on the terminal, and returns its exit code. An error means that it did not run, or was cut off.
func (s Session) Show(ctx context.Context, streams Streams, asJSON bool) (int, error) {
	s.Envelope.Foreground, s.Envelope.JSON, s.Envelope.Framed = true, asJSON, s.Terminal == Vouching
	sealed, input := s.Envelope.seal(), &replay{source: streams.Stdin}
	return s.reach(ctx, func(how lookup) (outcome, error) {
		ssh, err := s.command(ctx, how, sealed)
		if err != nil {
			return outcome{}, err
		}
		if s.Terminal == Interactive {
			ssh.Stdin, ssh.Stdout, ssh.Stderr = streams.Stdin, streams.Stdout, streams.Stderr
			return ended(ctx, ssh, ssh.Run())
		}
		if streams.Stdin != nil {
			stdin, err := ssh.StdinPipe()
			if err != nil {
				return outcome{}, err
			}
			go input.feed(stdin)
		}
		return run(ctx, ssh, how, func(line string) error { return s.showLine(streams, line) }, streams.Stderr)
	})
}

// showLine strips the host's text of escapes, since it is off a terminal.
func (s Session) showLine(streams Streams, line string) error {
	to := streams.Stdout
	if text, framed := strings.CutPrefix(line, frame); framed && s.Terminal == Vouching {
		to, line = streams.Stderr, text
	}
	_, err := io.WriteString(to, plain.Text(line))
	return err
}

// call sends the envelope on stdin, which no other process can see, unless the far side has a terminal that would edit it.
func (s Session) call(ctx context.Context, stdout func(line string) error) (int, error) {
	sealed, argument := s.Envelope.seal(), onStdin
	if s.Terminal != None {
		argument = sealed
	}
	return s.reach(ctx, func(how lookup) (outcome, error) {
		ssh, err := s.command(ctx, how, argument)
		if err != nil {
			return outcome{}, err
		}
		if argument == onStdin {
			stdin, err := ssh.StdinPipe()
			if err != nil {
				return outcome{}, err
			}
			go func() { _, _ = io.WriteString(stdin, sealed+"\n") }() // a host that does not read it gives no reply
		}
		return run(ctx, ssh, how, stdout, io.Discard)
	})
}

func run(ctx context.Context, ssh *exec.Cmd, how lookup, stdout func(line string) error, stderr io.Writer) (outcome, error) {
	var complaint string
	output := &holdback{emit: stdout} // a terminal there has one stream for both
	complaints := &holdback{emit: func(line string) error {
		complaint = line
		_, err := io.WriteString(stderr, plain.Text(line))
		return err
	}}
	outLines, errLines := &lineWriter{emit: output.line}, &lineWriter{emit: complaints.line}
	ssh.Stdout, ssh.Stderr = outLines, errLines
	result, err := ended(ctx, ssh, errors.Join(ssh.Run(), outLines.flush(), errLines.flush()))
	result.complained = output.complained || complaints.complained
	result.release = func() error { return errors.Join(output.release(), complaints.release()) }
	if how != byName || !result.mayLackSpawn() {
		err = errors.Join(err, result.release())
	}
	result.complaint = complaint
	return result, err
}

// ended returns an error if ssh did not run, or was cut off.
func ended(ctx context.Context, ssh *exec.Cmd, err error) (outcome, error) {
	if ctx.Err() != nil {
		return outcome{}, ctx.Err()
	}
	if ssh.ProcessState == nil {
		return outcome{}, fault.New(fault.Unreachable, "cannot run ssh: %v", err)
	}
	return outcome{code: ssh.ProcessState.ExitCode()}, nil
}

// exitCode tells spawn's own code from those of ssh and the search.
func (s Session) exitCode(result outcome) (int, error) {
	switch result.code {
	case codeNotInstalled:
		return 127, nil
	case codeOtherVersion:
		return 0, s.unreachable(ErrOtherVersion.Error())
	case codeNotFound:
		return 0, s.unreachable("it has no spawn on the PATH that ssh gives a command, or in the usual folders; link it into ~/.local/bin there")
	case 255, -1:
		return 0, s.unreachable("ssh failed: " + plain.Line(plain.Tail(result.complaint, 1)))
	}
	return result.code, nil
}

func (s Session) unreachable(why string) error {
	return fault.New(fault.Unreachable, "%s: %s", s.Envelope.Origin.Host, why)
}

func (s Session) command(ctx context.Context, how lookup, envelope string) (*exec.Cmd, error) {
	const longest = 120_000
	host := s.Envelope.Origin.Host
	if err := cell.CheckHost(host); err != nil {
		return nil, fault.Invalid(err)
	}
	if len(envelope) > longest {
		return nil, fault.New(fault.Usage, "the arguments take %d bytes when packed, and ssh passes at most %d; `spawn send NAME -` reads long text from stdin", len(envelope), longest)
	}
	program := s.Env.Find("ssh")
	if program == "" {
		return nil, fault.New(fault.Unreachable, "other hosts need OpenSSH's ssh, which is not on PATH")
	}
	options, err := s.options(host)
	if err != nil {
		return nil, err
	}
	ssh := exec.CommandContext(ctx, program, slices.Concat(options, []string{"--", host}, how.words(), []string{Verb, version, envelope})...)
	ssh.Env = s.Env
	ssh.WaitDelay = 200 * time.Millisecond // a shared connection can hold the pipes
	return ssh, nil
}

func (s Session) options(host string) ([]string, error) {
	// -T also overrides a RequestTTY in the user's config.
	args := map[Terminal][]string{None: {"-T", "-e", "none"}, Vouching: {"-tt", "-e", "none"}, Interactive: {"-tt"}}[s.Terminal]
	options := []string{"LogLevel=ERROR", "RemoteCommand=none", "ClearAllForwardings=yes", "ConnectTimeout=10", "ServerAliveInterval=10"}
	if s.Terminal != Interactive {
		options = append(options, "BatchMode=yes")
	}
	sockets, err := s.Paths.Sockets()
	if err != nil {
		return nil, err
	}
	if sockets != "" {
		control := filepath.Join(sockets, fmt.Sprintf("%.6x", sha256.Sum256([]byte(s.Paths.State+"\x00"+host))))
		args = append(args, "-S", strings.ReplaceAll(control, "%", "%%"))
		options = append(options, "ControlMaster=auto", "ControlPersist=60")
	}
	for _, option := range options {
		args = append(args, "-o", option)
	}
	return args, nil
}
