// Command served is a plugin for tests. Its file's name picks what it serves: a built-in
// provider, the stand-in's rules with or without state code, or one way of being broken.
package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/membrane/plugin"
	"github.com/spawn/spawn/providers/antigravity"
	"github.com/spawn/spawn/providers/claude"
	"github.com/spawn/spawn/providers/codex"
	"github.com/spawn/spawn/providers/grok"
)

type served struct{ membrane.Base }

func (s served) Plan(r membrane.Request) (membrane.Plan, error) {
	switch s.Spec.Name {
	case "stalls":
		_ = os.WriteFile(os.Args[0]+".planning", []byte("\n"), 0o600)
		time.Sleep(time.Hour)
	case "panics":
		panic("a bug in the plugin")
	case "chatters":
		for range 10_000 {
			fmt.Println("chatter")
			fmt.Fprintln(os.Stderr, "chatter")
		}
	}
	if s.Spec.Name == "unstated" {
		r.Effort = "" // as a Plan that was written before there was one
	}
	plan, err := s.Base.Plan(r)
	plan.Env = []string{"PLUGIN_SAW=" + os.Getenv("STANDIN_KEY")}
	return plan, err
}

func (s served) Observe(p membrane.Process) (membrane.Signal, error) {
	switch {
	case s.Spec.Name != "observes" && s.Spec.Name != "unstated":
		return s.Base.Observe(p)
	case p.PID == 0:
		_ = os.WriteFile(os.Args[0]+".probed", []byte("Observe\n"), 0o600)
	}
	// A test steers it by files beside it: one makes a single call hang, and one holds the status.
	if os.Remove(os.Args[0]+".hang") == nil {
		time.Sleep(time.Hour)
	}
	status, _ := os.ReadFile(os.Args[0] + ".status")
	return membrane.Signal{Status: string(status)}, nil
}

func (s served) Read(path string, from int64) (membrane.Page, error) {
	if s.Spec.Name != "unstated" {
		return s.Base.Read(path, from)
	}
	return membrane.Page{Next: from}, nil
}

func (s served) PreLaunch(situation membrane.Situation) (membrane.Route, error) {
	return s.PreferWindowsTerminal(situation)
}

func main() {
	if log, err := os.OpenFile(os.Args[0]+".pids", os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600); err == nil {
		_, _ = fmt.Fprintln(log, os.Getpid())
	}
	name := strings.TrimPrefix(proc.Program(filepath.Base(os.Args[0])), plugin.Prefix)
	m := served{membrane.Base{Spec: membrane.Spec{
		Name: name, Binary: "standin", Stateless: true,
		Rules: []membrane.Rule{{State: membrane.Idle, Screen: `^ready>.*\z`}, {State: membrane.Working, Screen: `^\[busy\]\z`}},
	}}}
	switch name {
	case "observes":
		m.Spec.Can = []membrane.Ability{membrane.CanObserve}
		fallthrough
	case "unstated":
		m.Spec.Rules = append([]membrane.Rule{{State: membrane.Working, Status: "^busy$"}}, m.Spec.Rules...)
	case "malformed":
		m.Spec.Rules[0].Screen = "("
	case "misnamed":
		m.Spec.Name = "other"
	case "noisy":
		fmt.Println("debug: starting")
	}
	for _, builtIn := range []membrane.Membrane{claude.New(), codex.New(), grok.New(), antigravity.New()} {
		if builtIn.Describe().Name == name {
			plugin.Serve(builtIn)
			return
		}
	}
	plugin.Serve(m)
}
