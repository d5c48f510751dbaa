package codex

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/property"
	"github.com/spawn/spawn/membrane"
)

func TestQuoteIsAStringWithNoRawControls(t *testing.T) {
	property.Check(t, func(s property.Source) {
		text := s.Valid()
		var back string
		quoted := quote(text)
		if json.Unmarshal([]byte(quoted), &back) != nil || back != text || strings.ContainsFunc(quoted, func(r rune) bool { return r < ' ' || r == 0x7f }) {
			t.Errorf("%q became %s", text, quoted)
		}
	})
}

func TestNoAskKeepsASandboxThatWasAskedFor(t *testing.T) {
	plan, err := New().Plan(membrane.Request{Mode: membrane.NoAsk, Sandbox: "read-only"})
	if got := strings.Join(plan.Args, " "); err != nil || got != "--no-daemon -s read-only -a never" {
		t.Errorf("got %s (%v)", got, err)
	}
}
