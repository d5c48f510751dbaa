//go:build unix

package tmuxlaunch

import (
	"fmt"
	"time"
)

// Before 3.6, a tmux built with utempter misses about one exit in twenty, and runs no hook until another child ends.
// The reaper is a timer that gives it one. A server has a single reaper, which ends with the last of spawn's panes.
const (
	needsReaper = "#{m:3.[2-5]*,#{version}}"

	// The reaper's text is expanded when its timer is set, so "##" is for what it asks when the timer fires.
	stillItsTurn  = `##{==:##{@spawn-reaper-turn},#{@spawn-reaper-turn}}`
	anyOfOurs     = `##{S:##{W:##{P:##{?@spawn-mark,1,}}}}`
	anyOfOursDead = `##{S:##{W:##{P:##{?pane_dead,##{?@spawn-mark,1,},}}}}`

	reaper = `if-shell -F '` + stillItsTurn + `' { ` +
		`if-shell -F '` + anyOfOursDead + `' 'run-shell -b true' ; ` +
		`if-shell -F '` + anyOfOurs + `' { run-shell -b -d 2 -C '##{E:@spawn-reaper}' } { set-option -su @spawn-reaper-turn } }`

	// reaperTurn is how long launches share a reaper. A later one replaces it, since tmux drops a timer when a client detaches.
	reaperTurn = 5 * time.Second
)

// startReaper returns the command that starts one, unless this turn's is running.
func startReaper(now time.Time) []string {
	turn := now.Truncate(reaperTurn).Unix()
	needed := fmt.Sprintf("#{&&:%s,#{!=:#{@spawn-reaper-turn},%d}}", needsReaper, turn)
	start := fmt.Sprintf(`set-option -s @spawn-reaper "%s" ; set-option -s @spawn-reaper-turn %d ; run-shell -b -d 1 -C '#{E:@spawn-reaper}'`, reaper, turn)
	return []string{"if-shell", "-F", needed, start}
}
