//go:build unix

package tmuxlaunch

import (
	"context"
	"fmt"
	"strings"
)

// eachPane runs a command on those of the panes that are still themselves.
// It returns what that printed for each, and nil for a pane that is gone.
func (t tmux) eachPane(ctx context.Context, panes []Pane, command func(Pane) string) ([]*string, error) {
	s := newScript()
	for i, p := range panes {
		s.addf("if-shell -F -t %s '%s' { %s ; %s }", p.ID, isPane(p), s.section(p.ID, i), command(p))
	}
	answer, err := t.runScript(ctx, s)
	printed := make([]*string, len(panes))
	for i, text := range answer.sections {
		printed[i] = &text
	}
	return printed, err
}

func (t tmux) hold(ctx context.Context, panes []Pane, withHistory bool) ([]Held, error) {
	printed, err := t.eachPane(ctx, panes, func(p Pane) string {
		commands := []string{fmt.Sprintf("set-option -p -t %s @spawn-held 1", p.ID)}
		if p.Mark == "" {
			commands = append(commands, fmt.Sprintf("set-option -p -t %s remain-on-exit on", p.ID))
		}
		if withHistory {
			commands = append(commands, captureHistory(p))
		}
		return strings.Join(commands, " ; ")
	})
	held := make([]Held, len(panes))
	for i, history := range printed {
		if history != nil {
			held[i] = Held{Found: true, History: deadNotice().ReplaceAllString(*history, "")}
		}
	}
	return held, err
}

func (t tmux) release(ctx context.Context, p Pane) error {
	command := "set-option -pu -t %[1]s @spawn-held"
	if p.Mark == "" {
		command += " ; set-option -pu -t %[1]s remain-on-exit"
	}
	_, err := t.do(ctx, when(p, isPane(p), fmt.Sprintf(command, p.ID)))
	return err
}

func captureHistory(p Pane) string { return "capture-pane -pJ -S - -t " + p.ID }

func (t tmux) history(ctx context.Context, p Pane) (string, error) {
	out, err := t.do(ctx, when(p, isPane(p), captureHistory(p)))
	if err == nil && out == "" {
		err = ErrPaneGone
	}
	return deadNotice().ReplaceAllString(out, ""), err
}

func (t tmux) close(ctx context.Context, panes ...Pane) error {
	s := newScript()
	for _, p := range panes {
		// spawn knows why this session closes, so its hook need not run.
		s.addf("if-shell -F -t %[1]s '%[2]s' { set-option -squ -t %[1]s '%[3]s' ; kill-pane -t %[1]s }", p.ID, isPane(p), closedOption)
	}
	_, err := t.runScript(ctx, s)
	return err
}
