package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spawn/spawn/internal/child"
	"github.com/spawn/spawn/internal/environ"
)

// Git runs git for a caller with this environment.
type Git struct{ Env environ.List }

// runner runs git in one place, with options that come before each subcommand.
type runner struct {
	env     environ.List
	options []string
}

// in returns git as the user has set it up, in a folder.
func (g Git) in(dir string) runner {
	// Inside a git hook these would point every call at the hook's repository.
	env := g.Env.Without("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX")
	return runner{env: env, options: []string{"-C", dir}}
}

// open returns git for reading and saving a checkout, with no hooks and no caches of what has changed.
// It names both folders, so it works where the links between them are broken.
func (g Git) open(gitDir, dir string) runner {
	r := g.in(dir).config("core.hooksPath="+os.DevNull, "core.fsmonitor=", "core.untrackedCache=false", "core.splitIndex=false")
	r.options = append(r.options, "--git-dir="+gitDir, "--work-tree="+dir)
	return r.setenv("GIT_OPTIONAL_LOCKS=0")
}

// database is open for commands that need no checkout.
func (g Git) database(gitDir string) runner { return g.open(gitDir, gitDir) }

func (r runner) config(settings ...string) runner {
	for _, setting := range settings {
		r.options = slices.Concat(r.options, []string{"-c", setting})
	}
	return r
}

func (r runner) setenv(entries ...string) runner {
	r.env = r.env.With(entries...)
	return r
}

// withIndex returns git with a scratch index in place of the checkout's own.
func (r runner) withIndex(file string) runner {
	return r.config("core.sparseCheckout=false", "index.sparse=false", "core.ignoreCase=false").setenv("GIT_INDEX_FILE=" + file)
}

func (r runner) command(args []string) (child.Command, error) {
	program := r.env.Find("git")
	if program == "" {
		return child.Command{}, errors.New("git is not installed, or not on PATH")
	}
	return child.Command{Path: program, Args: slices.Concat(r.options, args), Env: r.env}, nil
}

func (r runner) run(ctx context.Context, args ...string) (string, error) {
	return r.feed(ctx, "", args...)
}

func (r runner) feed(ctx context.Context, stdin string, args ...string) (string, error) {
	command, err := r.command(args)
	if err != nil {
		return "", err
	}
	command.Stdin = stdin
	out, err := command.Run(ctx)
	if err != nil {
		return "", failure(args, out.Stderr, err)
	}
	return strings.TrimSuffix(out.Stdout, "\n"), nil
}

func failure(args []string, stderr string, err error) error {
	return fmt.Errorf("git %s: %s (%w)", args[0], strings.TrimSpace(stderr), err)
}

// resolve returns the commit that a name stands for, or "" if there is none.
func (r runner) resolve(ctx context.Context, name string) (string, error) {
	return r.feed(ctx, "", "rev-list", "--max-count=1", "--ignore-missing", name, "--")
}

// repository returns the common git folder.
func (r runner) repository(ctx context.Context) (string, error) {
	return r.run(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir")
}

// records splits the output of a command that was given -z.
func records(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
}

func lines(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return strings.Join(items, "\n") + "\n"
}
