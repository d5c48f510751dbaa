package plugin

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/membrane/plugin/internal/wire"
)

// bound is a plugin's own methods as a membrane. The interface has no contexts, so its calls share this one.
type bound struct {
	ctx    context.Context
	client *Client
}

// method is one of the protocol's, as a method expression.
type method[In, Out any] func(wire.MembraneClient, context.Context, *In, ...grpc.CallOption) (*Out, error)

// refusal is a plugin's own error, which errors.Is sees as the sentinel that it was.
type refusal struct {
	message  string
	sentinel error
}

func (r refusal) Error() string { return r.message }
func (r refusal) Unwrap() error { return r.sentinel }

// call returns an empty answer, and never nil, with an error.
func call[In, Out any](b bound, limit time.Duration, method method[In, Out], in *In) (*Out, error) {
	conn, err := b.client.acquire(b.ctx)
	if err != nil {
		return new(Out), err
	}
	defer b.client.release()
	// The limit is a cancellation and not a deadline, which gRPC would hand to the plugin to report as it likes.
	ctx, cancel := context.WithCancel(context.WithoutCancel(b.ctx))
	defer cancel()
	timeout, stop := time.AfterFunc(limit, cancel), context.AfterFunc(b.ctx, cancel)
	out, err := method(conn.remote, ctx, in)
	timedOut := !timeout.Stop()
	stop()

	switch said := status.Convert(err); {
	case err == nil:
		return out, nil
	case b.ctx.Err() != nil:
		err = b.ctx.Err()
	case timedOut:
		err = b.client.fail(conn, fmt.Sprintf("it did not answer within %s", limit))
	case said.Code() == codes.Unavailable, said.Code() == codes.Canceled:
		err = b.client.fail(conn, "it crashed")
	case said.Code() == codes.Unimplemented:
		err = errors.ErrUnsupported
	case said.Code() == codes.InvalidArgument:
		err = refusal{said.Message(), membrane.ErrSetting}
	default:
		err = fmt.Errorf("plugin %s: %s", conn.path, said.Message())
	}
	return new(Out), err
}

// Describe returns the Spec that Open checked.
func (b bound) Describe() membrane.Spec { return b.client.spec }

// Plan calls the plugin's.
func (b bound) Plan(r membrane.Request) (membrane.Plan, error) {
	command, err := call(b, callTimeout, wire.MembraneClient.Plan, &wire.Request{
		Name: r.Name, Dir: []byte(r.Dir), Model: []byte(r.Model), Mode: string(r.Mode), Sandbox: r.Sandbox,
		Args: toWire(r.Args), Prompt: []byte(r.Prompt), Starter: []byte(r.Starter), StarterChanged: r.StarterChanged,
		Conversation: r.Conversation, Resume: r.Resume, Hook: []byte(r.Hook), FilesDir: []byte(r.FilesDir),
		Effort: []byte(r.Effort), Spawn: []byte(r.Spawn),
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
func (b bound) PreLaunch(s membrane.Situation) (membrane.Route, error) {
	route, err := call(b, callTimeout, wire.MembraneClient.PreLaunch, &wire.Situation{
		Name: s.Name, Detach: s.Detach, InsideTmux: s.InsideTmux, TmuxInstalled: s.TmuxInstalled, Terminal: s.Terminal,
		LegacyConsole: s.LegacyConsole, WindowsTerminal: s.WindowsTerminal, Relaunch: s.Relaunch,
	})
	return membrane.Route{Way: membrane.Way(route.Way), Attach: route.Attach, Notes: route.Notes}, err
}

// NewConversation calls the plugin's, which may have to run its CLI and reach a server.
func (b bound) NewConversation(w membrane.Workspace) (string, error) {
	id, err := call(b, 30*time.Second, wire.MembraneClient.NewConversation, &wire.Workspace{Binary: []byte(w.Binary), Dir: []byte(w.Dir), Env: toWire(w.Env)})
	return string(id.Text), err
}

// Locate calls the plugin's.
func (b bound) Locate(conv membrane.Conversation) (string, error) {
	path, err := call(b, callTimeout, wire.MembraneClient.Locate, conversationToWire(conv))
	return string(path.Text), err
}

// Observe calls the plugin's.
func (b bound) Observe(p membrane.Process) (membrane.Signal, error) {
	signal, err := call(b, callTimeout, wire.MembraneClient.Observe, &wire.Process{
		Pid: int64(p.PID), StartedUnixMicro: p.Started.UnixMicro(), Ended: p.Ended, Home: []byte(p.Home), Title: []byte(p.Title), Conversation: p.Conversation,
	})
	return membrane.Signal{Status: signal.Status, Detail: string(signal.Detail), Conversation: signal.Conversation, File: string(signal.File), Prompt: string(signal.Prompt)}, err
}

// Trace calls the plugin's.
func (b bound) Trace(r membrane.Run) ([]membrane.Visit, error) {
	sent, err := call(b, callTimeout, wire.MembraneClient.Trace, &wire.Run{
		Name: r.Name, Env: toWire(r.Env), Home: []byte(r.Home), Dir: []byte(r.Dir),
		StartedUnixMicro: r.Started.UnixMicro(), EndedUnixMicro: r.Ended.UnixMicro(), Conversation: r.Conversation, Earlier: r.Earlier,
	})
	var visits []membrane.Visit
	for _, v := range sent.Visits {
		visits = append(visits, membrane.Visit{Conversation: v.Conversation, At: time.UnixMicro(v.AtUnixMicro), Certainty: membrane.Certainty(v.Certainty)})
	}
	return visits, err
}

// Holders calls the plugin's.
func (b bound) Holders(conv membrane.Conversation) ([]membrane.Holder, error) {
	sent, err := call(b, callTimeout, wire.MembraneClient.Holders, conversationToWire(conv))
	var holders []membrane.Holder
	for _, h := range sent.Holders {
		holders = append(holders, membrane.Holder{PID: int(h.Pid), Since: time.UnixMicro(h.SinceUnixMicro)})
	}
	return holders, err
}

func conversationToWire(c membrane.Conversation) *wire.Conversation {
	return &wire.Conversation{Id: c.ID, Home: []byte(c.Home), Dir: []byte(c.Dir), Expected: c.Expected, Parent: []byte(c.Parent), FilesDir: []byte(c.FilesDir)}
}
