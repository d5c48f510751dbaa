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

// The cursor plugin runs its CLI while a launch is prepared, which gives the last run a moment at which to end.
func TestARunThatEndsWhileTheNextIsPreparedHasItsEndInTheLog(t *testing.T) {
	w := world(t)
	w.Link("spawn-membrane-cursor", testbed.Build(t, "examples/spawn-membrane-cursor", ""))
	w.Write(w.Path("bin", "cursor-agent"), `#!/bin/sh
if [ "$1" = create-chat ]; then
	while kill -KILL "$(cat pid)"; do sleep 0.01; done
	echo chat-$$
	exit
fi
trap '' HUP
echo $$ >pid
while :; do sleep 0.1; done
`)
	w.Spawn("-d", "--no-wait", "-n", "lab", "-p", "cursor").OK()
	w.Await("pid")
	w.KillServer()
	w.Spawn("restart", "lab", "--fresh", "--no-wait").OK()
	testbed.Equal(t, "events", w.Kinds("lab"), "launched lost launched")
}
