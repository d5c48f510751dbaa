//go:build e2e && linux

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/ledger"
	"github.com/spawn/spawn/internal/testbed"
	"github.com/spawn/spawn/internal/testbed/mockmodel"
)

func TestTextThatOutgrowsTheBoxOrIsTidiedArrives(t *testing.T) {
	eachCLI(t, func(t *testing.T, l lab) {
		l.start("lab")
		l.Tmux("resize-window", "-t", "=lab:", "-x", "80", "-y", "24")
		var list []string
		for i := range 25 {
			list = append(list, fmt.Sprint("item ", i))
		}
		for i, text := range []string{strings.Join(list, "\n"), strings.Repeat("Please fix the failing test. ", 24) + "Now", "fix a\u200eb"} {
			l.Spawn("send", "lab", text, "--wait").OK()
			testbed.Equal(t, "requests", len(l.model.Requests()), i+1)
			testbed.Equal(t, "its letters", ledger.Holds(l.heard()[i], text), true)
		}
	})
}

func TestAWordOnWhichTheCLIWouldActIsTextOrIsRefused(t *testing.T) {
	eachCLI(t, func(t *testing.T, l lab) {
		for _, text := range []string{"!touch ran", "doctor"} {
			l.Spawn("run", "-p", l.provider, "--mode", "ask", "--prompt", text).OK(mockmodel.Reply(text))
		}
		testbed.Equal(t, "what ran", l.Files(l.Dir), l.Dir+"\n")
		l.start("lab", "--prompt", "/compact")
		for _, text := range []string{"exit", "Quit", ":q"} {
			if r := l.Spawn("send", "lab", text, "--wait"); r.Code != 2 {
				r.OK(mockmodel.Reply(text))
			}
		}
		l.ask("lab", "still there")
	})
}
