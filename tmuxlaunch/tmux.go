//go:build unix

package tmuxlaunch

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// tmux is the dialect of tmux itself. No user's text is ever an argument here:
// it travels on standard input or as the client's folder, which tmux does not expand.
type tmux struct{ connection }

func (tmux) oldest() [2]int { return [2]int{3, 2} }

// argv joins commands into one invocation, which the server runs without a pause.
func (t tmux) argv(commands ...[]string) []string {
	args := []string{"-u"} // without a locale, tmux would print non-ASCII as "_"
	if t.server.Socket != "" {
		args = append(args, "-S", t.server.Socket)
	}
	for i, command := range commands {
		if i > 0 {
			args = append(args, ";")
		}
		for _, arg := range command {
			args = append(args, literal(arg))
		}
	}
	return args
}

// literal keeps a final ";" from ending the command.
func literal(arg string) string {
	if rest, ok := strings.CutSuffix(arg, ";"); ok {
		return rest + `\;`
	}
	return arg
}

func (t tmux) do(ctx context.Context, commands ...[]string) (string, error) {
	return t.run(ctx, call{args: t.argv(commands...)})
}

// isPane is a format that holds for p and for no other pane that has had its id. After 3.6, a dead pane has no pid.
func isPane(p Pane) string {
	samePID := fmt.Sprintf("#{||:#{==:#{pane_pid},%d},#{&&:#{pane_dead},#{==:#{pane_pid},}}}", p.PID)
	return fmt.Sprintf("#{&&:%s,#{==:#{@spawn-mark},%s}}", samePID, p.Mark)
}

// when runs then if the format holds for the pane, else otherwise.
func when(p Pane, format, then string, otherwise ...string) []string {
	return slices.Concat([]string{"if-shell", "-F", "-t", p.ID, format, then}, otherwise)
}

func (t tmux) attach(p Pane, inside bool) call {
	if inside {
		return call{args: t.argv([]string{"switch-client", "-t", p.ID})}
	}
	commands := [][]string{{"attach-session", "-t", p.ID}}
	if p.Mark != "" {
		// When the agent ends, its viewer goes back to their shell, not to another session.
		commands = append(commands, []string{"set-option", "-t", p.ID, "detach-on-destroy", "on"})
	}
	return call{args: t.argv(commands...)[1:]} // whether the terminal takes UTF-8 is for tmux to judge
}

func (t tmux) globalEnv(ctx context.Context) (string, error) {
	return t.do(ctx, []string{"show-environment", "-g"})
}
