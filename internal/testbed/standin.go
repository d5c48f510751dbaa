//go:build unix

package testbed

import (
	"encoding/json"
	"os"
	"strconv"
	"strings"
)

// Manifest is that of the provider "standin", which has every feature that a manifest can give.
const Manifest = `binary: standin
args:
  new: [--new, "{id}"]
  resume: [--resume, "{id}"]
  model: [--model, "{model}"]
  starter: [--starter, "{starter}"]
  prompt: [--, "{prompt}"]
modes: {ask: [--ask], no-ask: [--yolo]}
no_ask:
  - {flags: [--yolo], full: true, undone: asking again}
  - {flags: [--allow], value: .}
billing: [STANDIN_KEY]
markers: [STANDIN_TOOL]
rules:
  - {state: blocked, screen: '^\[dialog\] (.*)\z', detail: $1, yes: [y], no: [n]}
  - {state: working, screen: '^\[busy\]\z'}
  - {state: idle, screen: '^ready>.*\z'}
input: {box: '^ready>(.*)\z', immediate: true}
`

// StandIns installs the stand-in as the provider "standin", and as each core provider's CLI.
func (w *World) StandIns() *World {
	w.TB.Helper()
	for _, name := range []string{"standin", "claude", "codex", "grok", "agy"} {
		w.Link(name, Build(w.TB, "internal/testbed/standin", ""))
	}
	w.Write(w.Config("membranes", "standin.yaml"), Manifest)
	return w
}

// Report is how a stand-in was started.
type Report struct {
	Args []string
	Env  map[string]string
	Dir  string
}

// Report waits for that of the stand-in with this pid.
func (w *World) Report(pid int) Report {
	w.TB.Helper()
	return w.ReportAt(w.Path("reports", strconv.Itoa(pid)+".json"))
}

// ReportAt waits for the report in a file.
func (w *World) ReportAt(path string) Report {
	w.TB.Helper()
	var raw struct {
		Args, Env [][]byte
		Dir       []byte
	}
	Eventually(w.TB, "the stand-in's report", func() bool { return json.Unmarshal([]byte(w.Read(path)), &raw) == nil })
	report := Report{Env: map[string]string{}, Dir: string(raw.Dir)}
	for _, arg := range raw.Args {
		report.Args = append(report.Args, string(arg))
	}
	for _, entry := range raw.Env {
		name, value, _ := strings.Cut(string(entry), "=")
		report.Env[name] = value
	}
	return report
}

// Line is the arguments with spaces between.
func (r Report) Line() string { return strings.Join(r.Args, " ") }

// Prompts returns what has been submitted to a stand-in.
func (w *World) Prompts(pid int) []string {
	return strings.FieldsFunc(w.Read(w.Path("reports", strconv.Itoa(pid)+".prompts")), func(r rune) bool { return r == 0 })
}

// Answers returns the keys that have closed a stand-in's dialogs.
func (w *World) Answers(pid int) string {
	return w.Read(w.Path("reports", strconv.Itoa(pid)+".answers"))
}

// Plugin installs the test plugin under a provider's name in the config folder, and returns its path.
func (w *World) Plugin(name string) string {
	w.TB.Helper()
	path := w.Config("membranes", "spawn-membrane-"+name)
	Must(w.TB, os.MkdirAll(w.Config("membranes"), 0o700))
	Must(w.TB, os.Symlink(Build(w.TB, "internal/testbed/served", ""), path))
	return path
}
