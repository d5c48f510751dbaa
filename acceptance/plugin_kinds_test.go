//go:build unix

package acceptance

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/spawn/spawn/internal/provider"
	"github.com/spawn/spawn/internal/testbed"
	"github.com/spawn/spawn/membrane"
)

func readsReplies(w *testbed.World, name string) bool {
	return slices.ContainsFunc(testbed.Decode[[]provider.Listing](w.Spawn("providers", "--json")), func(l provider.Listing) bool {
		return l.Name == name && slices.Contains(l.Supports, "reply")
	})
}

func TestPluginBuiltForTheReleaseKeepsItsCodeAndRefusesAnEffort(t *testing.T) {
	w := world(t).With("STANDIN_TRANSCRIPT=1")
	released := testbed.BuildReleased(t, "internal/testbed/served")
	for _, name := range []string{"claude", "codex", "grok", "antigravity", "observes"} {
		testbed.Must(t, os.Symlink(released, w.Config("membranes", "spawn-membrane-"+name)))
	}
	w.Spawn("doctor").OK("ok    membrane claude", "ok    membrane codex", "ok    membrane grok", "ok    membrane antigravity")
	testbed.Equal(t, "replies: claude, observes", []bool{readsReplies(w, "claude"), readsReplies(w, "observes")}, []bool{true, false})

	w.Spawn("-n", "lab", "-p", "claude", "--effort", "high").Exits(2, "takes no effort", "spawn-membrane-claude")
	pid := w.Launch("lab", "-p", "claude").PID
	w.Spawn("send", "lab", "hello", "--wait").OK("re: hello")

	w.Write(filepath.Join(w.Home, ".claude", "sessions", strconv.Itoa(pid)+".json"), `{"status":"busy"}`)
	testbed.Equal(t, "by its Observe", w.Status("lab").State, membrane.Working)
}

func TestPluginIsProbedOnlyForWhatItDoesNotState(t *testing.T) {
	w := world(t)
	stated, unstated := w.Plugin("observes"), w.Plugin("unstated")
	for name, path := range map[string]string{"observes": stated, "unstated": unstated} {
		w.Launch(name, "-p", name)
		w.Write(path+".status", "busy")
		testbed.Equal(t, name+" by its Observe", w.Status(name).State, membrane.Working)
	}
	testbed.Equal(t, "replies: unstated, observes", []bool{readsReplies(w, "unstated"), readsReplies(w, "observes")}, []bool{true, false})
	testbed.Equal(t, "dummy calls to the one that states", w.Read(stated+".probed"), "")
}

func TestPluginGetsAnEffortOrRefusesIt(t *testing.T) {
	w := world(t)
	w.Plugin("unstated")
	w.Spawn("-n", "lab", "-p", "unstated", "--effort", "high").Exits(2, "takes no effort")
	w.Plugin("claude")
	testbed.Contains(t, w.Report(w.Launch("lab", "-p", "claude", "--effort", "high").PID).Line(), "--effort high")
}

// nodeExample returns the folder of the plugin in JavaScript, and puts node on the World's PATH.
func nodeExample(w *testbed.World) string {
	w.TB.Helper()
	w.Provide("node")
	dir := filepath.Join(testbed.Root(), "examples", "spawn-membrane-node")
	if _, err := os.Stat(filepath.Join(dir, "node_modules")); err != nil {
		testbed.Lacks(w.TB, "the example's packages; run `task examples`")
	}
	return dir
}

// describeOnly installs that plugin with a manifest's data in place of its own.
func describeOnly(w *testbed.World, name, manifest string) {
	w.TB.Helper()
	dir := nodeExample(w)
	var spec map[string]any
	testbed.Must(w.TB, yaml.Unmarshal([]byte(manifest), &spec))
	encoded, err := json.Marshal(spec)
	testbed.Must(w.TB, err)
	source := strings.NewReplacer(
		"JSON.stringify(spec)", membrane.QuoteJSON(string(encoded)),
		"__dirname", membrane.QuoteJSON(dir),
		`require("@`, "require("+membrane.QuoteJSON(dir)+` + "/node_modules/@`,
	).Replace(w.Read(filepath.Join(dir, "plugin.js")))
	w.Write(w.Config("membranes", "spawn-membrane-"+name), source)
}

func TestPluginInJavaScriptLaunchesAndPassesDoctor(t *testing.T) {
	w := world(t)
	testbed.Must(t, os.Symlink(filepath.Join(nodeExample(w), "plugin.js"), w.Config("membranes", "spawn-membrane-node")))
	w.Spawn("doctor", "node").OK("keeps every rule", "ok    state: idle", "ok    box")
	w.Launch("lab", "-p", "node")
	w.Spawn("send", "lab", "console.log(6 * 7);", "--wait").OK()
	w.Spawn("read", "lab").OK("42")
	w.Spawn("restart", "lab").OK("idle")
}

func TestPluginWithOnlyDescribeIsAsGoodAsAManifest(t *testing.T) {
	w := withHomeMade(t).With(`ACME_CONFIG={"plugins":["mine"]}`)
	describeOnly(w, "acme", homeMadeManifest(t))
	id := w.Launch("lab", "-p", "acme", "--effort", "high").Conversation
	testbed.Contains(t, w.Read("args"), "--chat chat-", "--think high")
	testbed.Contains(t, w.Read("config"), `{"plugins":["mine","file:///`)
	w.Spawn("send", "lab", "fail", "--wait").Exits(1, "out of luck")
	w.Spawn("send", "lab", "/new", "--command", "--wait").OK()
	w.Spawn("send", "lab", "again", "--wait").OK("re: again")
	w.Spawn("restart", "lab").OK()
	testbed.Contains(t, w.Read("args"), "--chat "+id+"-next")
}

func TestPluginWithAMisspeltKeyIsRefused(t *testing.T) {
	w := world(t)
	describeOnly(w, "top", "binary: standin\nrulez: []")
	describeOnly(w, "nested", "binary: standin\ninput: {bocks: x}")
	w.Spawn("-n", "lab", "-p", "top").Exits(2, "spawn-membrane-top", `no such key: "rulez"`)
	w.Spawn("-n", "lab", "-p", "nested").Exits(2, `no such key: "bocks"`)
}
