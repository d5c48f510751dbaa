// Package plugin runs a membrane in a process of its own, over hashicorp/go-plugin and gRPC.
//
// An author's main is one call to [Serve], in an executable named spawn-membrane-NAME.
// The host calls [Open]. The contract is membrane.proto, in this folder.
package plugin

import (
	"context"

	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/membrane/plugin/internal/wire"
)

// Prefix starts the name of every plugin's file.
const Prefix = "spawn-membrane-"

// Version is that of the protocol. It goes up only when old plugins could not work.
const Version = 1

// revision is how much of that version a plugin knows. At 0 it does not state its abilities, and is sent an effort in vain.
const revision = 1

const service = "membrane"

var handshake = goplugin.HandshakeConfig{
	ProtocolVersion:  Version,
	MagicCookieKey:   "SPAWN_PLUGIN",
	MagicCookieValue: "membrane",
}

// bridge tells go-plugin how to make each end of the service.
type bridge struct {
	goplugin.NetRPCUnsupportedPlugin
	membrane membrane.Membrane
}

func (b bridge) GRPCServer(_ *goplugin.GRPCBroker, s *grpc.Server) error {
	wire.RegisterMembraneServer(s, server{m: b.membrane})
	return nil
}

func (bridge) GRPCClient(_ context.Context, _ *goplugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return wire.NewMembraneClient(conn), nil
}

func toWire(words []string) [][]byte {
	var all [][]byte
	for _, word := range words {
		all = append(all, []byte(word))
	}
	return all
}

func fromWire(all [][]byte) []string {
	var words []string
	for _, word := range all {
		words = append(words, string(word))
	}
	return words
}
