//go:build unix

package acceptance

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/ops"
	"github.com/spawn/spawn/internal/testbed"
)

func TestLaunchGetsThePluginsOwnPlanAfterItsProcessWasEnded(t *testing.T) {
	t.Parallel()
	for name, endPlugin := range map[string]func(context.Context, inProcess){
		"by Release": func(_ context.Context, p inProcess) { p.ops.Release() },
		"by Wait": func(ctx context.Context, p inProcess) {
			_, _ = p.ops.Wait(ctx, p.caller, ops.WaitRequest{Names: []string{"first"}, For: "exited"}) // it lasts until it is cancelled
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := world(t)
			path, p := w.Plugin("data"), newInProcess(w)
			_, err := p.ops.Launch(t.Context(), p.caller, detached("first", "data"))
			testbed.Must(t, err)

			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			returned := make(chan struct{})
			go func() {
				endPlugin(ctx, p)
				close(returned)
			}()
			testbed.Eventually(t, "the plugin to go", func() bool { return !slices.ContainsFunc(runs(w, path), testbed.Alive) })
			cancel()
			<-returned

			second, err := p.ops.Launch(t.Context(), p.caller, detached("second", "data"))
			testbed.Must(t, err)
			_, planned := w.Report(second.Agent.PID).Env["PLUGIN_SAW"]
			testbed.Equal(t, "the plugin's variable is set", planned, true)
		})
	}
}

func TestWatchUsesAPluginAgainAfterItFailed(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func(w *testbed.World, path string, pid int){
		"killed":    func(w *testbed.World, _ string, pid int) { w.Kill(pid) },
		"hung once": func(w *testbed.World, path string, _ int) { w.Write(path+".hang", "") },
	} {
		t.Run(name, func(t *testing.T) {
			w := world(t)
			path := w.Plugin("observes")
			w.Launch("lab", "-p", "observes")
			output, err := os.Create(w.Path("watch.txt"))
			testbed.Must(t, err)
			defer output.Close()
			watch := w.Command("spawn", "ls", "--watch")
			watch.Stdout = output
			testbed.Must(t, watch.Start())
			defer func() { _ = errors.Join(watch.Process.Kill(), watch.Wait()) }()
			awaitLine := func(text string) {
				testbed.Eventually(t, text, func() bool { return strings.Contains(w.Read(output.Name()), text) })
			}
			awaitLine("lab idle")

			pids := runs(w, path)
			pluginPID := pids[len(pids)-1]
			fail(w, path, pluginPID)
			testbed.Eventually(t, "the failed plugin to go", func() bool { return !testbed.Alive(pluginPID) })
			w.Write(path+".status", "busy") // the screen stays idle, so only the plugin can tell
			awaitLine("lab working")
		})
	}
}
