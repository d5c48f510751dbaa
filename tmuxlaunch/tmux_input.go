//go:build unix

package tmuxlaunch

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

func (t tmux) paste(ctx context.Context, p Pane, text string) error {
	buffer := "spawn-" + rand.Text()
	args := t.argv(
		[]string{"load-buffer", "-b", buffer, "-"},
		typing(p, fmt.Sprintf("paste-buffer -pr -b %s -t %s", buffer, p.ID)),
		[]string{"delete-buffer", "-b", buffer})
	return typed(t.run(ctx, call{args: args, stdin: text}))
}

func (t tmux) press(ctx context.Context, p Pane, keys []string) error {
	send := fmt.Sprintf("send-keys -t %s -- %s", p.ID, shellescape.QuoteCommand(keys))
	// Under synchronize-panes, keys would reach every pane of the window.
	alone := fmt.Sprintf("if-shell -F -t %[1]s '#{pane_synchronized}' "+
		"{ set-option -p -t %[1]s synchronize-panes off ; %[2]s ; set-option -pu -t %[1]s synchronize-panes } { %[2]s }", p.ID, send)
	return typed(t.do(ctx, typing(p, alone)))
}

// typing guards a command that types. The check shares the command's invocation,
// because a paste into a pane that has just died crashes tmux before 3.4.
func typing(p Pane, command string) []string {
	const ready = "#{?pane_dead,0,#{?pane_input_off,0,1}}"
	return when(p, "#{&&:"+isPane(p)+","+ready+"}",
		// Copy mode would strip a paste's brackets and swallow Enter.
		fmt.Sprintf("copy-mode -q -t %s ; %s ; display-message -p typed", p.ID, command),
		fmt.Sprintf("display-message -p -t %s '#{?pane_input_off,off,gone}'", p.ID))
}

func typed(out string, err error) error {
	switch strings.TrimSpace(out) {
	case "typed":
		return nil
	case "off":
		return ErrInputOff
	}
	return cmp.Or(err, ErrPaneGone)
}
