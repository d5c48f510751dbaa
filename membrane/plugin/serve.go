package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/membrane/plugin/internal/wire"
)

// maxMessage is above the longest command line, and the longest page of a transcript.
const maxMessage = 64 << 20

// Serve answers spawn's calls until spawn has finished with the plugin, or has died.
// Nothing may be printed on stdout before it.
func Serve(m membrane.Membrane) {
	if os.Getenv(handshake.MagicCookieKey) == handshake.MagicCookieValue {
		go func() {
			// The host holds the other end of stdin for as long as it lives.
			_, _ = io.Copy(io.Discard, os.Stdin)
			_ = os.RemoveAll(os.Getenv(goplugin.EnvUnixSocketDir))
			killGroup(os.Getpid())
			os.Exit(0)
		}()
	}
	goplugin.Serve(&goplugin.ServeConfig{
		HandshakeConfig: handshake,
		Plugins:         goplugin.PluginSet{service: bridge{membrane: m}},
		Logger:          hclog.NewNullLogger(),
		GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
			return grpc.NewServer(append(options, grpc.MaxRecvMsgSize(maxMessage))...)
		},
	})
}

type server struct {
	wire.UnimplementedMembraneServer
	m membrane.Membrane
}

// sendable keeps the errors that the host must tell apart.
func sendable(err error) error {
	code := codes.Unknown
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errors.ErrUnsupported):
		code = codes.Unimplemented
	case errors.Is(err, membrane.ErrSetting):
		code = codes.InvalidArgument
	}
	return status.Error(code, strings.ToValidUTF8(err.Error(), "?"))
}

func (s server) Describe(context.Context, *wire.Empty) (*wire.Description, error) {
	spec, err := json.Marshal(withUnstatedAbilities(s.m))
	return &wire.Description{Spec: spec, Revision: revision}, sendable(err)
}

func (s server) Plan(_ context.Context, r *wire.Request) (*wire.Command, error) {
	plan, err := s.m.Plan(membrane.Request{
		Name: r.Name, Dir: string(r.Dir), Model: string(r.Model), Mode: membrane.Mode(r.Mode), Sandbox: r.Sandbox,
		Args: fromWire(r.Args), Prompt: string(r.Prompt), Starter: string(r.Starter), StarterChanged: r.StarterChanged,
		Conversation: r.Conversation, Resume: r.Resume, Hook: string(r.Hook), FilesDir: string(r.FilesDir),
		Effort: string(r.Effort), Spawn: string(r.Spawn),
	})
	command := &wire.Command{Binary: []byte(plan.Binary), Args: toWire(plan.Args), Env: toWire(plan.Env), Dir: []byte(plan.Dir), Files: map[string][]byte{}}
	for path, content := range plan.Files {
		command.Files[path] = []byte(content)
	}
	return command, sendable(err)
}

func (s server) PreLaunch(_ context.Context, w *wire.Situation) (*wire.Route, error) {
	route, err := s.m.PreLaunch(membrane.Situation{
		Name: w.Name, Detach: w.Detach, InsideTmux: w.InsideTmux, TmuxInstalled: w.TmuxInstalled, Terminal: w.Terminal,
		LegacyConsole: w.LegacyConsole, WindowsTerminal: w.WindowsTerminal, Relaunch: w.Relaunch,
	})
	return &wire.Route{Way: string(route.Way), Attach: route.Attach, Notes: route.Notes}, sendable(err)
}

func (s server) NewConversation(_ context.Context, w *wire.Workspace) (*wire.Text, error) {
	id, err := s.m.NewConversation(membrane.Workspace{Binary: string(w.Binary), Dir: string(w.Dir), Env: fromWire(w.Env)})
	return &wire.Text{Text: []byte(id)}, sendable(err)
}

func (s server) Locate(_ context.Context, c *wire.Conversation) (*wire.Text, error) {
	path, err := s.m.Locate(conversationFromWire(c))
	return &wire.Text{Text: []byte(path)}, sendable(err)
}

func (s server) Observe(_ context.Context, p *wire.Process) (*wire.Signal, error) {
	signal, err := s.m.Observe(membrane.Process{
		PID: int(p.Pid), Started: time.UnixMicro(p.StartedUnixMicro), Ended: p.Ended, Home: string(p.Home), Title: string(p.Title), Conversation: p.Conversation,
	})
	return &wire.Signal{Status: signal.Status, Detail: []byte(signal.Detail), Conversation: signal.Conversation, File: []byte(signal.File), Prompt: []byte(signal.Prompt)}, sendable(err)
}

func (s server) Read(_ context.Context, c *wire.Cursor) (*wire.Page, error) {
	page, err := s.m.Read(string(c.Path), c.From)
	sent := &wire.Page{Next: page.Next}
	for _, event := range page.Events {
		sent.Events = append(sent.Events, eventToWire(event, c.From))
	}
	return sent, sendable(err)
}

func (s server) Trace(_ context.Context, r *wire.Run) (*wire.Visits, error) {
	visits, err := s.m.Trace(membrane.Run{
		Name: r.Name, Env: fromWire(r.Env), Home: string(r.Home), Dir: string(r.Dir),
		Started: time.UnixMicro(r.StartedUnixMicro), Ended: time.UnixMicro(r.EndedUnixMicro), Conversation: r.Conversation, Earlier: r.Earlier,
	})
	sent := &wire.Visits{}
	for _, v := range visits {
		sent.Visits = append(sent.Visits, &wire.Visits_Visit{Conversation: v.Conversation, AtUnixMicro: v.At.UnixMicro(), Certainty: string(v.Certainty)})
	}
	return sent, sendable(err)
}

func (s server) Holders(_ context.Context, c *wire.Conversation) (*wire.HolderList, error) {
	holders, err := s.m.Holders(conversationFromWire(c))
	sent := &wire.HolderList{}
	for _, h := range holders {
		sent.Holders = append(sent.Holders, &wire.HolderList_Holder{Pid: int64(h.PID), SinceUnixMicro: h.Since.UnixMicro()})
	}
	return sent, sendable(err)
}

func conversationFromWire(c *wire.Conversation) membrane.Conversation {
	return membrane.Conversation{ID: c.Id, Home: string(c.Home), Dir: string(c.Dir), Expected: c.Expected, Parent: string(c.Parent), FilesDir: string(c.FilesDir)}
}
