// Package acceptance tests the built binary against real tmux, with stand-ins for the agents.
package acceptance
