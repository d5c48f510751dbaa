package codex

import (
	"strings"
	"testing"

	"github.com/spawn/spawn/membrane"
)

func TestNoAskKeepsASandboxThatWasAskedFor(t *testing.T) {
	plan, err := New().Plan(membrane.Request{Mode: membrane.NoAsk, Sandbox: "read-only"})
	if got := strings.Join(plan.Args, " "); err != nil || got != "--no-daemon -s read-only -a never" {
		t.Errorf("got %s (%v)", got, err)
	}
}
