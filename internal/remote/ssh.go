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
	ssh, err := s.command(ctx, s.Envelope.seal())
	if err != nil {
		return 0, err
	}
	ssh.Stdin, ssh.Stdout, ssh.Stderr = streams.Stdin, streams.Stdout, streams.Stderr
	if s.Terminal == Interactive {
		return s.exitCode(ctx, ssh, ssh.Run(), "")
	}
	// Off a terminal, the host's text is stripped of escapes.
	stdout := &lineWriter{emit: func(line string) error {
		to := streams.Stdout
		if text, framed := strings.CutPrefix(line, frame); framed && s.Terminal == Vouching {
			to, line = streams.Stderr, text
		}
		_, err := io.WriteString(to, plain.Text(line))
		return err
	}}
	return s.run(ctx, ssh, stdout, streams.Stderr)
}

// call sends the envelope on stdin, which no other process can see, unless the far side has a terminal that would edit it.
func (s Session) call(ctx context.Context, stdout *lineWriter) (int, error) {
	sealed, argument := s.Envelope.seal(), onStdin
	if s.Terminal != None {
		argument = sealed
	}
	ssh, err := s.command(ctx, argument)
	if err != nil {
		return 0, err
	}
	if argument == onStdin {
		stdin, err := ssh.StdinPipe()
		if err != nil {
			return 0, err
		}
		go func() { _, _ = io.WriteString(stdin, sealed+"\n") }() // a host that does not read it gives no reply
	}
	return s.run(ctx, ssh, stdout, io.Discard)
}

func (s Session) run(ctx context.Context, ssh *exec.Cmd, stdout *lineWriter, stderr io.Writer) (int, error) {
	var complaint string // the last thing that ssh or the login shell said
	complaints := &lineWriter{emit: func(line string) error {
		complaint = line
		_, err := io.WriteString(stderr, plain.Text(line))
		return err
	}}
	ssh.Stdout, ssh.Stderr = stdout, complaints
	err := errors.Join(ssh.Run(), stdout.flush(), complaints.flush())
	return s.exitCode(ctx, ssh, err, complaint)
}

// exitCode tells spawn's own code from those of ssh and the login shell.
func (s Session) exitCode(ctx context.Context, ssh *exec.Cmd, err error, complaint string) (int, error) {
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	if ssh.ProcessState == nil {
		return 0, fault.New(fault.Unreachable, "cannot run ssh: %v", err)
	}
	switch code := ssh.ProcessState.ExitCode(); code {
	case codeNotInstalled:
		return 127, nil
	case codeOtherVersion:
		return 0, s.unreachable(ErrOtherVersion.Error())
	case 127:
		return 0, s.unreachable("it has no spawn on the PATH that ssh gives a command; link it into /usr/local/bin there")
	case 255, -1:
		return 0, s.unreachable("ssh failed: " + plain.Line(plain.Tail(complaint, 1)))
	default:
		return code, nil
	}
}

func (s Session) unreachable(why string) error {
	return fault.New(fault.Unreachable, "%s: %s", s.Envelope.Origin.Host, why)
}

func (s Session) command(ctx context.Context, envelope string) (*exec.Cmd, error) {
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
	ssh := exec.CommandContext(ctx, program, slices.Concat(options, []string{"--", host, "spawn", Verb, version, envelope})...)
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
