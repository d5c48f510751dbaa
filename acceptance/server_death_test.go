//go:build linux

package acceptance

import (
	"fmt"
	"os"
	"testing"

	"github.com/spawn/spawn/internal/testbed"
)

func TestAServerThatDiesInADeliveryIsOneEvent(t *testing.T) {
	w := turnWorld(t, "lab")
	release := busy(w, "lab")
	w.Spawn("send", "lab", "queued").OK("queued")
	tmux, err := os.Readlink(w.Path("bin", "tmux"))
	testbed.Must(t, err)
	script := fmt.Sprintf("#!/bin/sh\ncase $* in *paste-buffer*) kill -KILL %s ;; esac\nexec %s \"$@\"\n", w.Tmux("display-message", "-p", "#{pid}"), tmux)
	w.Link("tmux", w.Write("fatal-tmux", script))
	release()
	awaitNoWatcher(w)
	testbed.Equal(t, "events", w.Kinds("lab"), "launched prompted queued done lost")
	w.Spawn("queue", "lab").OK("queued")
}

func TestAnAgentThatTakesSecondsToHangUpIsOneEvent(t *testing.T) {
	w := world(t)
	w.Write(w.Config("config.yaml"), "notify: {run: [cat]}\n")
	w.Launch("lab", "-p", "shell", "--", "sh", "-c", "trap 'sleep 9; exit' HUP; echo >ready; while :; do sleep 0.1; done")
	w.Await("ready")
	w.KillServer()
	awaitNoWatcher(w)
	testbed.Equal(t, "events", w.Kinds("lab"), "launched lost")
}
