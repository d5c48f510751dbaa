package remote

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/paths"
	"github.com/spawn/spawn/internal/plain"
)

// Terminal says whether a command gets one on the far side, which would make its caller a person there.
type Terminal int

// The choices. Only a person gets anything but None.
const (
	None        Terminal = iota
	Vouching             // for approval alone; the streams work as with None
	Interactive          // this terminal, both ways
)

// Call is a command to run on a host.
type Call struct {
	Host     string
	Args     []string
	Agent    bool
	Terminal Terminal
	Stdin    io.Reader // nil if the command reads none
	Stdout   io.Writer
	Stderr   io.Writer
}

// Run returns the command's exit code. An error means that the command did not run, or was cut off.
func Run(ctx context.Context, p paths.Paths, c Call) (int, error) {
	cmd, err := command(ctx, p, c)
	if err != nil {
		return 0, err
	}
	var noise strings.Builder // what ssh or the login shell said
	flush := func() {}
	if c.Terminal == Interactive {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	} else {
		flush = c.connect(cmd, &noise)
	}
	err = cmd.Run()
	flush()
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	if errors.Is(err, exec.ErrNotFound) {
		return 0, fault.New(fault.Unreachable, "other hosts need OpenSSH's ssh, which is not on PATH")
	}
	if cmd.ProcessState == nil {
		return 0, fault.New(fault.Unreachable, "cannot run ssh: %v", err)
	}
	switch code := cmd.ProcessState.ExitCode(); code {
	case codeNotInstalled:
		return 127, nil
	case codeOtherVersion:
		return 0, fault.New(fault.Unreachable, "%s: %v", c.Host, ErrOtherVersion)
	case 127:
		return 0, fault.New(fault.Unreachable, "%s: it has no spawn on the PATH that ssh gives a command; link it into /usr/local/bin there", c.Host)
	case 255, -1:
		return 0, fault.New(fault.Unreachable, "%s: ssh failed: %s", c.Host, plain.Line(plain.Tail(noise.String(), 1)))
	default:
		return code, nil
	}
}

// connect strips the host's text of escapes, and parts the streams that a terminal has joined.
func (c Call) connect(cmd *exec.Cmd, noise *strings.Builder) (flush func()) {
	stdout := &lineWriter{emit: func(line string) (err error) {
		if text, isStderr := unframe(line); isStderr && c.Terminal == Vouching {
			_, err = io.WriteString(c.Stderr, plain.Text(text))
		} else {
			_, err = io.WriteString(c.Stdout, plain.Text(line))
		}
		return err
	}}
	stderr := &lineWriter{emit: func(line string) error {
		noise.Reset()
		noise.WriteString(line)
		_, err := io.WriteString(c.Stderr, plain.Text(line))
		return err
	}}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Stdin, stdout, stderr
	return func() { _ = errors.Join(stdout.flush(), stderr.flush()) }
}

func command(ctx context.Context, p paths.Paths, c Call) (*exec.Cmd, error) {
	if err := cell.CheckHost(c.Host); err != nil {
		return nil, fault.New(fault.Usage, "%v", err)
	}
	sealed := Envelope{Host: c.Host, Agent: c.Agent, Framed: c.Terminal == Vouching, Args: c.Args}.seal()
	if size, limit := len(sealed[3]), 120_000; size > limit {
		return nil, fault.New(fault.Usage, "the arguments take %d bytes when packed, and ssh passes at most %d; `spawn send NAME -` reads long text from stdin", size, limit)
	}
	// -T also overrides a RequestTTY in the user's config.
	args := map[Terminal][]string{None: {"-T", "-e", "none"}, Vouching: {"-tt", "-e", "none"}, Interactive: {"-tt"}}[c.Terminal]
	options := []string{"LogLevel=ERROR", "RemoteCommand=none", "ClearAllForwardings=yes", "ConnectTimeout=10", "ServerAliveInterval=10"}
	if c.Terminal != Interactive {
		options = append(options, "BatchMode=yes")
	}
	sockets, err := p.Sockets()
	if err != nil {
		return nil, err
	}
	if sockets != "" {
		control := filepath.Join(sockets, fmt.Sprintf("%.6x", sha256.Sum256([]byte(p.State+"\x00"+c.Host))))
		args = append(args, "-S", strings.ReplaceAll(control, "%", "%%"))
		options = append(options, "ControlMaster=auto", "ControlPersist=60")
	}
	for _, option := range options {
		args = append(args, "-o", option)
	}
	cmd := exec.CommandContext(ctx, "ssh", slices.Concat(args, []string{"--", c.Host}, sealed)...)
	cmd.WaitDelay = 200 * time.Millisecond // a shared connection can hold the pipes
	return cmd, nil
}
