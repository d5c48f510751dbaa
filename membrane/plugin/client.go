package plugin

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/membrane/plugin/internal/wire"
)

// Client is a running plugin, as a membrane.
type Client struct {
	path    string
	process *process
	stderr  opening
	host    *goplugin.Client
	remote  wire.MembraneClient
	spec    membrane.Spec

	broken  atomic.Pointer[error] // so that one that hangs costs one wait, not one for each agent
	closing sync.Once
}

var _ membrane.Membrane = (*Client)(nil)

// Close ends the plugin and its children, and waits until it is gone.
// A plugin keeps no state, so there is nothing to ask it to save.
func (c *Client) Close() {
	c.closing.Do(func() {
		_ = c.process.Kill(context.Background())
		c.host.Kill()
	})
}

// refusal is a plugin's own error, which errors.Is sees as the sentinel that it was.
type refusal struct {
	message  string
	sentinel error
}

func (r refusal) Error() string { return r.message }
func (r refusal) Unwrap() error { return r.sentinel }

func call[In, Out any](c *Client, limit time.Duration, method func(context.Context, *In, ...grpc.CallOption) (*Out, error), in *In) (*Out, error) {
	if broken := c.broken.Load(); broken != nil {
		return new(Out), *broken
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	out, err := method(ctx, in)
	said := status.Convert(err)
	switch said.Code() {
	case codes.OK:
		return out, nil
	case codes.Unimplemented:
		return new(Out), errors.ErrUnsupported
	case codes.InvalidArgument:
		return new(Out), refusal{said.Message(), membrane.ErrSetting}
	case codes.DeadlineExceeded:
		c.Close()
		err = c.blame(fmt.Sprintf("it did not answer within %s", limit))
	case codes.Unavailable, codes.Canceled:
		c.Close()
		err = c.blame("it crashed")
	default:
		return new(Out), fmt.Errorf("plugin %s: %s", c.path, said.Message())
	}
	c.broken.Store(&err)
	return new(Out), err
}

// Describe returns the Spec that Open checked.
func (c *Client) Describe() membrane.Spec { return c.spec }

// Plan calls the plugin's.
func (c *Client) Plan(r membrane.Request) (membrane.Plan, error) {
	command, err := call(c, patience, c.remote.Plan, &wire.Request{
		Name: r.Name, Dir: []byte(r.Dir), Model: []byte(r.Model), Mode: string(r.Mode), Sandbox: r.Sandbox,
		Args: toWire(r.Args), Prompt: []byte(r.Prompt), Starter: []byte(r.Starter), StarterChanged: r.StarterChanged,
		Conversation: r.Conversation, Resume: r.Resume, Hook: []byte(r.Hook), FilesDir: []byte(r.FilesDir),
	})
	plan := membrane.Plan{Binary: string(command.Binary), Args: fromWire(command.Args), Env: fromWire(command.Env), Dir: string(command.Dir)}
	if len(command.Files) > 0 {
		plan.Files = map[string]string{}
	}
	for path, content := range command.Files {
		plan.Files[path] = string(content)
	}
	return plan, err
}

// PreLaunch calls the plugin's.
func (c *Client) PreLaunch(s membrane.Situation) (membrane.Route, error) {
	route, err := call(c, patience, c.remote.PreLaunch, &wire.Situation{
		Name: s.Name, Detach: s.Detach, InsideTmux: s.InsideTmux, TmuxInstalled: s.TmuxInstalled, Terminal: s.Terminal,
		LegacyConsole: s.LegacyConsole, WindowsTerminal: s.WindowsTerminal, Relaunch: s.Relaunch,
	})
	return membrane.Route{Way: membrane.Way(route.Way), Attach: route.Attach, Notes: route.Notes}, err
}

// NewConversation calls the plugin's, which may have to run its CLI and reach a server.
func (c *Client) NewConversation(w membrane.Workspace) (string, error) {
	id, err := call(c, 30*time.Second, c.remote.NewConversation, &wire.Workspace{Binary: []byte(w.Binary), Dir: []byte(w.Dir), Env: toWire(w.Env)})
	return string(id.Text), err
}

// Locate calls the plugin's.
func (c *Client) Locate(conv membrane.Conversation) (string, error) {
	path, err := call(c, patience, c.remote.Locate, &wire.Conversation{Id: conv.ID, Home: []byte(conv.Home), Dir: []byte(conv.Dir), Expected: conv.Expected})
	return string(path.Text), err
}

// Observe calls the plugin's.
func (c *Client) Observe(p membrane.Process) (membrane.Signal, error) {
	signal, err := call(c, patience, c.remote.Observe, &wire.Process{
		Pid: int64(p.PID), StartedUnixMicro: p.Started.UnixMicro(), Ended: p.Ended, Home: []byte(p.Home), Title: []byte(p.Title),
	})
	return membrane.Signal{Status: signal.Status, Detail: string(signal.Detail), Conversation: signal.Conversation, File: string(signal.File)}, err
}

// Read calls the plugin's.
func (c *Client) Read(path string, from int64) (membrane.Page, error) {
	sent, err := call(c, patience, c.remote.Read, &wire.Cursor{Path: []byte(path), From: from})
	page := membrane.Page{Next: max(sent.Next, from)}
	for _, event := range sent.Events {
		page.Events = append(page.Events, membrane.Event{Kind: membrane.EventKind(event.Kind), Text: string(event.Text)})
	}
	return page, err
}
