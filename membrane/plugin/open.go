package plugin

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"

	"github.com/spawn/spawn/membrane/plugin/internal/wire"
)

// patience is how long a plugin may take to start, or to answer.
const patience = 3 * time.Second

// Open starts the plugin at path, and checks that it is a sound membrane for the
// provider with this name. Every error, then and later, names the file.
func Open(path, name string) (*Client, error) {
	c := &Client{path: path, process: &process{}}
	c.host = goplugin.NewClient(&goplugin.ClientConfig{
		HandshakeConfig:  handshake,
		Plugins:          goplugin.PluginSet{service: bridge{}},
		AllowedProtocols: []goplugin.Protocol{goplugin.ProtocolGRPC},
		StartTimeout:     patience,
		SkipHostEnv:      true,
		AutoMTLS:         overTCP,
		UnixSocketConfig: &goplugin.UnixSocketConfig{TempDir: socketsDir},
		Logger:           hclog.NewNullLogger(),
		Stderr:           &c.stderr,
		RunnerFunc: func(_ hclog.Logger, template *exec.Cmd, _ string) (runner.Runner, error) {
			return c.process, c.process.prepare(path, template.Env)
		},
	})
	if err := c.connect(name); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Client) connect(name string) error {
	protocol, err := c.host.Client()
	if err != nil {
		c.Close() // so that all it said has been read
		return c.blame(c.explain(err))
	}
	dispensed, err := protocol.Dispense(service)
	if err != nil {
		return c.blame(err.Error())
	}
	c.remote, _ = dispensed.(wire.MembraneClient)
	description, err := call(c, patience, c.remote.Describe, &wire.Empty{})
	if errors.Is(err, errors.ErrUnsupported) {
		return c.blame("it does not serve a membrane")
	} else if err != nil {
		return err
	}
	if err = json.Unmarshal(description.Spec, &c.spec); err == nil {
		err = c.spec.Validate()
	}
	switch {
	case err != nil:
		return c.blame("its description is malformed: " + strings.ReplaceAll(err.Error(), "\n", "; "))
	case c.spec.Name != name:
		return c.blame(fmt.Sprintf("it calls itself %q, and its file says %q", c.spec.Name, name))
	}
	return nil
}

// explain turns go-plugin's account of a failed start into one line.
func (c *Client) explain(err error) string {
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
		return fmt.Sprintf("it did not start within %s; is it a membrane plugin?", patience)
	case unrecognized && printed != "":
		return fmt.Sprintf("it printed %.80q instead of the handshake; a plugin must leave stdout to Serve", printed)
	case unrecognized, strings.Contains(said, "exited before"):
		return "it ended without a handshake; is it a membrane plugin?"
	}
	return fmt.Sprintf("%.200s", first)
}

func (c *Client) blame(problem string) error {
	if said := c.stderr.firstLine(); said != "" {
		problem += fmt.Sprintf(" (it said %.160q)", said)
	}
	return fmt.Errorf("plugin %s: %s", c.path, problem)
}
