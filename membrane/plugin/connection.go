package plugin

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"

	"github.com/spawn/spawn/internal/environ"
	"github.com/spawn/spawn/membrane/plugin/internal/wire"
)

// callTimeout is how long a plugin may take to start, or to answer.
const callTimeout = 3 * time.Second

// connection is one process of a plugin.
type connection struct {
	path    string
	process *process
	stderr  opening
	host    *goplugin.Client
	remote  wire.MembraneClient
	closing sync.Once
}

// connect starts the plugin at path, with the basic part of this environment.
func connect(ctx context.Context, path string, env environ.List) (*connection, error) {
	c := &connection{path: path, process: &process{}}
	keepRunning := func() bool { return true }
	c.process.started = func() {
		keepRunning = context.AfterFunc(ctx, func() { _ = c.process.Kill(ctx) })
	}
	c.host = goplugin.NewClient(&goplugin.ClientConfig{
		HandshakeConfig:  handshake,
		Plugins:          goplugin.PluginSet{service: bridge{}},
		AllowedProtocols: []goplugin.Protocol{goplugin.ProtocolGRPC},
		StartTimeout:     callTimeout,
		SkipHostEnv:      true,
		AutoMTLS:         overTCP,
		UnixSocketConfig: &goplugin.UnixSocketConfig{TempDir: socketsDir},
		Logger:           hclog.NewNullLogger(),
		Stderr:           &c.stderr,
		RunnerFunc: func(_ hclog.Logger, template *exec.Cmd, _ string) (runner.Runner, error) {
			return c.process, c.process.prepare(path, append(env.Basic(), template.Env...))
		},
	})
	protocol, err := c.host.Client()
	if !keepRunning() {
		c.close()
		return nil, ctx.Err()
	}
	if err != nil {
		c.close() // first, so that all it said has been read
		return nil, c.blame(explain(err))
	}
	dispensed, err := protocol.Dispense(service)
	if err != nil {
		c.close()
		return nil, c.blame(err.Error())
	}
	c.remote, _ = dispensed.(wire.MembraneClient)
	return c, nil
}

// close ends the plugin and its children, and waits until it is gone.
// A plugin keeps no state, so there is nothing to ask it to save.
func (c *connection) close() {
	c.closing.Do(func() {
		_ = c.process.Kill(context.Background())
		c.host.Kill()
	})
}

// explain turns go-plugin's account of a failed start into one line.
func explain(err error) string {
	said := err.Error()
	if version := regexp.MustCompile(`Plugin version: (\d+), Client`).FindStringSubmatch(said); version != nil {
		if n, _ := strconv.Atoi(version[1]); n > Version {
			return fmt.Sprintf("it is too new: it speaks protocol %d, and this spawn speaks %d; upgrade spawn", n, Version)
		}
		return fmt.Sprintf("it is too old: it speaks protocol %s, and this spawn speaks %d; rebuild it", version[1], Version)
	}
	first, _, _ := strings.Cut(said, "\n")
	printed, unrecognized := strings.CutPrefix(first, "Unrecognized remote plugin message: ")
	switch {
	case strings.Contains(said, "timeout while waiting"):
		return fmt.Sprintf("it did not start within %s; is it a membrane plugin?", callTimeout)
	case unrecognized && printed != "":
		return fmt.Sprintf("it printed %.80q instead of the handshake; a plugin must leave stdout to Serve", printed)
	case unrecognized, strings.Contains(said, "exited before"):
		return "it ended without a handshake; is it a membrane plugin?"
	}
	return fmt.Sprintf("%.200s", first)
}

func (c *connection) blame(problem string) error {
	if said := c.stderr.firstLine(); said != "" {
		problem += fmt.Sprintf(" (it said %.160q)", said)
	}
	return fmt.Errorf("plugin %s: %s", c.path, problem)
}
