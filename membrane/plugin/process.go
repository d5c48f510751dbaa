package plugin

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// process runs a plugin for go-plugin, whose own runner would hand it the user's
// keyboard, and would wait for ever on a child that the plugin left behind.
type process struct {
	cmd            *exec.Cmd
	lifeline       io.Closer // its stdin, which closes when the host dies in any way
	stdout, stderr io.ReadCloser
	started        func() // called once there is a process to kill
	reaped         atomic.Bool
}

func (p *process) prepare(path string, env []string) error {
	p.cmd = exec.Command(path)
	p.cmd.Env, p.cmd.Dir, p.cmd.SysProcAttr = env, filepath.Dir(path), ownGroup()
	var errs [3]error
	p.lifeline, errs[0] = p.cmd.StdinPipe()
	p.stdout, errs[1] = p.cmd.StdoutPipe()
	p.stderr, errs[2] = p.cmd.StderrPipe()
	return errors.Join(errs[:]...)
}

func (p *process) Start(context.Context) error {
	if err := p.cmd.Start(); err != nil {
		return err
	}
	p.started()
	return nil
}

func (p *process) Wait(context.Context) error {
	killGroup(p.cmd.Process.Pid) // its pipes have closed, and its pid is not yet free for another
	p.reaped.Store(true)
	return p.cmd.Wait()
}

func (p *process) Kill(context.Context) error {
	if p.ID() == "" || p.reaped.Load() {
		return nil
	}
	killGroup(p.cmd.Process.Pid)
	// A child that has left the group could hold the pipes open.
	time.AfterFunc(200*time.Millisecond, func() { _ = errors.Join(p.lifeline.Close(), p.stdout.Close(), p.stderr.Close()) })
	return p.cmd.Process.Kill()
}

func (p *process) ID() string {
	if p.cmd == nil || p.cmd.Process == nil {
		return ""
	}
	return strconv.Itoa(p.cmd.Process.Pid)
}

func (p *process) Name() string                  { return p.cmd.Path }
func (p *process) Stdout() io.ReadCloser         { return p.stdout }
func (p *process) Stderr() io.ReadCloser         { return p.stderr }
func (*process) Diagnose(context.Context) string { return "" }

func (*process) PluginToHost(network, address string) (string, string, error) {
	return network, address, nil
}

func (*process) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}

// opening keeps the start of what a plugin writes on stderr, however much that is.
type opening struct {
	mu   sync.Mutex
	text []byte
}

func (o *opening) Write(data []byte) (int, error) {
	const keep = 1024
	o.mu.Lock()
	defer o.mu.Unlock()
	o.text = append(o.text, data[:min(len(data), keep-len(o.text))]...)
	return len(data), nil
}

func (o *opening) firstLine() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	line, _, _ := strings.Cut(strings.TrimSpace(string(o.text)), "\n")
	return line
}
