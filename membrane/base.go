package membrane

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/spawn/spawn/internal/child"
)

// Base is a whole membrane driven by its Spec, and holds the launch that all providers share.
type Base struct{ Spec Spec }

var _ Membrane = Base{}

// Describe returns the Spec.
func (b Base) Describe() Spec { return b.Spec }

// Plan fills in the Spec's templates.
func (b Base) Plan(r Request) (Plan, error) {
	t := b.Spec.Args
	if !b.takesStarter(r) && len(t.Prompt) > 0 && r.Starter != "" {
		if !r.Resume {
			r.Prompt = strings.TrimSuffix(r.Starter+"\n\n"+r.Prompt, "\n\n")
		}
		r.Starter = ""
	}
	if err := b.check(r); err != nil {
		return Plan{}, err
	}
	if slices.Contains(b.Spec.Subcommands, r.Prompt) {
		r.Prompt = " " + r.Prompt
	}
	fill := r.values().fill
	plan := Plan{Binary: b.Spec.Binary, Dir: r.Dir}
	add := func(wanted bool, template []string) {
		if wanted {
			for _, arg := range template {
				plan.Args = append(plan.Args, fill(arg))
			}
		}
	}
	add(r.Conversation != "" && !r.Resume, t.New)
	add(r.Resume, t.Resume)
	add(true, t.Always)
	add(r.Name != "", t.Name)
	add(r.Model != "", t.Model)
	add(r.Effort != "", t.Effort)
	add(true, b.Spec.Modes[r.Mode])
	add(true, b.Spec.Sandboxes[r.Sandbox])
	add(r.Starter != "", t.Starter)
	add(r.Resume && r.StarterChanged, t.StarterChanged)
	add(r.Hook != "", t.Hooked)
	plan.Args = append(plan.Args, r.Args...)
	add(r.Prompt != "", t.prompt(r.Resume))
	if r.Hook != "" && len(b.Spec.Files) > 0 {
		plan.Files = map[string]string{}
		for path, template := range b.Spec.Files {
			plan.Files[path] = fill(template)
		}
	}
	return plan, nil
}

// takesStarter reports that the CLI has a channel for standing instructions. Only a named launch has files.
func (b Base) takesStarter(r Request) bool {
	return len(b.Spec.Args.Starter) > 0 || r.Hook != "" && b.Spec.StarterInFiles()
}

func (b Base) check(r Request) error {
	s := b.Spec
	_, hasMode := s.Modes[r.Mode]
	_, hasSandbox := s.Sandboxes[r.Sandbox]
	var problem string
	switch {
	case r.Model != "" && len(s.Args.Model) == 0:
		problem = "takes no model"
	case r.Effort != "" && len(s.Args.Effort) == 0:
		problem = "takes no effort"
	case r.Mode != "" && !hasMode:
		problem = fmt.Sprintf("has no mode %s", r.Mode)
	case r.Sandbox != "" && len(s.Sandboxes) == 0:
		problem = "has no sandbox setting"
	case r.Sandbox != "" && !hasSandbox:
		problem = fmt.Sprintf("has no sandbox %q (it has %s)", r.Sandbox, strings.Join(slices.Sorted(maps.Keys(s.Sandboxes)), ", "))
	case r.Starter != "" && !b.takesStarter(r):
		problem = "takes no starter prompt"
	case r.Prompt != "" && len(s.Args.Prompt) == 0:
		problem = "takes no first prompt"
	case r.Prompt != "" && slices.Contains(s.Args.prompt(r.Resume), "--") && slices.Contains(r.Args, "--"):
		problem = "cannot take a first prompt after arguments that hold a `--` of their own"
	case r.Resume && len(s.Args.Resume) == 0:
		problem = "cannot resume a conversation"
	case r.Conversation != "" && !r.Resume && len(s.Args.New) == 0:
		problem = "cannot start a conversation under a chosen id"
	default:
		return nil
	}
	return fmt.Errorf("%w: %s %s", ErrSetting, s.Name, problem)
}

// NewConversation returns what the Spec's Create prints, or else a UUID if the CLI takes one.
// The CLI is run just as the agent will be, so that both use one account.
func (b Base) NewConversation(w Workspace) (string, error) {
	switch args := b.Spec.Args; {
	case len(args.New) == 0:
		return "", nil
	case len(args.Create) == 0:
		return uuid.NewString(), nil
	}
	const timeout = time.Minute
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	create := child.Command{Path: w.Binary, Dir: w.Dir, Env: w.Env}
	for _, arg := range b.Spec.Args.Create {
		create.Args = append(create.Args, values{Dir: w.Dir}.fill(arg))
	}
	out, err := create.Run(ctx)
	id := strings.TrimSpace(out.Stdout)
	switch {
	case err != nil:
		return "", fmt.Errorf("%s %s: %w: %s", b.Spec.Binary, strings.Join(create.Args, " "), err, out.Stderr)
	case id == "":
		return "", fmt.Errorf("%s %s printed no id", b.Spec.Binary, strings.Join(create.Args, " "))
	}
	return id, nil
}

// Locate searches for the Store's Transcript.
func (b Base) Locate(c Conversation) (string, error) {
	if b.Spec.Store.Transcript == "" {
		return "", errors.ErrUnsupported
	}
	fill := strings.NewReplacer("{id}", c.ID, "{id8}", fmt.Sprintf("%.8s", c.ID))
	for _, pattern := range slices.Concat([]string{b.Spec.Store.Transcript}, b.Spec.Store.Elsewhere) {
		dir := c.Home
		if rest, amongFiles := strings.CutPrefix(pattern, "{files}/"); amongFiles {
			dir, pattern = c.FilesDir, rest
		}
		if found := FindFile(dir, fill.Replace(pattern)); found != "" {
			return found, nil
		}
	}
	return "", nil
}

// Trace reports that the CLI's store does not show where a run went.
func (Base) Trace(Run) ([]Visit, error) { return nil, errors.ErrUnsupported }
