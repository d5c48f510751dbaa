package worktree

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spawn/spawn/internal/notes"
)

type submodule struct{ name, path string }

// submodules lists those that a checkout both declares and has in its index.
func (g Git) submodules(ctx context.Context, git runner, dir string) ([]submodule, error) {
	declarations := filepath.Join(dir, ".gitmodules")
	if !exists(declarations) {
		return nil, nil
	}
	settings, err := git.run(ctx, "config", "--null", "--file", declarations, "--list")
	if err != nil {
		return nil, err
	}
	index, err := readIndex(ctx, git)
	if err != nil {
		return nil, err
	}
	var found []submodule
	for _, setting := range records(settings) {
		key, path, _ := strings.Cut(setting, "\n")
		name, isPath := strings.CutSuffix(strings.TrimPrefix(key, "submodule."), ".path")
		// A sparse checkout has no folder for a submodule that it leaves out.
		if isPath && filepath.IsLocal(name) && index[path].mode == modeSubmodule && exists(filepath.Join(dir, path)) {
			found = append(found, submodule{name: name, path: path})
		}
	}
	return found, nil
}

// checkOutSubmodules fills those of dir, at every depth. original is dir's counterpart in the project.
func (g Git) checkOutSubmodules(ctx context.Context, s site, dir, original string) error {
	git := g.in(dir).setenv("GIT_TERMINAL_PROMPT=0", "GIT_LITERAL_PATHSPECS=1")
	all, err := g.submodules(ctx, git, dir)
	if err != nil {
		return err
	}
	for _, sub := range all {
		checkout, source := filepath.Join(dir, sub.path), filepath.Join(original, sub.path)
		switch {
		case exists(filepath.Join(checkout, ".git")): // a hook has seen to it
		case exists(filepath.Join(source, ".git")):
			if err := g.copySubmodule(ctx, s, git, sub, checkout, source); err != nil {
				return fmt.Errorf("submodule %s: %w", sub.path, err)
			}
		default:
			err := fetchSubmodule(ctx, s, git, sub, original)
			if err != nil && (ctx.Err() != nil || exists(filepath.Join(checkout, ".git"))) {
				return fmt.Errorf("submodule %s: %w", sub.path, err)
			}
			if err != nil { // the project does without it, perhaps for want of access, so the worktree can too
				notes.Tellf(ctx, "the submodule %s is empty, as it is in the project: %v", sub.path, err)
			}
		}
		if !exists(filepath.Join(checkout, ".git")) {
			continue
		}
		if err := noteClonedRefs(checkout); err != nil {
			return err
		}
		if err := g.checkOutSubmodules(ctx, s, checkout, source); err != nil {
			return err
		}
	}
	return nil
}

// fetchSubmodule clones one from its URL. It avoids --init, which would switch the submodule on in the project too.
func fetchSubmodule(ctx context.Context, s site, git runner, sub submodule, original string) error {
	remotes, err := git.run(ctx, "remote")
	if err != nil {
		return err
	}
	if remotes == "" { // a relative URL would be taken from the worktree's path
		git = git.config("remote.origin.url=" + original)
	}
	return s.runMarked(ctx, git.config("submodule."+sub.name+".active=true"), "submodule", "update", "--quiet", "--", sub.path)
}

// copySubmodule clones the project's copy, which needs no network and has the commits that were never pushed.
func (g Git) copySubmodule(ctx context.Context, s site, git runner, sub submodule, checkout, source string) error {
	key := "submodule." + sub.name
	git = git.config(key + ".active=true")
	update := []string{"submodule", "update", "--quiet", "--checkout", "--force", "--no-recommend-shallow", "--", sub.path}
	local := git.config(key+".url="+source, "protocol.file.allow=always", "clone.defaultRemoteName=origin")
	copyErr := s.runMarked(ctx, local, update...)
	upstream, err := g.in(source).run(ctx, "config", "--default=", "--get", "remote.origin.url")
	if err != nil {
		return err
	}
	if upstream == "" || !exists(filepath.Join(checkout, ".git")) {
		return copyErr
	}
	if _, err := g.in(checkout).run(ctx, "config", "remote.origin.url", upstream); err != nil {
		return err
	}
	if copyErr == nil {
		return nil
	}
	// The project's copy is behind the commit that is wanted.
	return s.runMarked(ctx, git.config(key+".url="+upstream), update...)
}

func (g Git) relinkSubmodules(ctx context.Context, gitDir, dir string) error {
	all, err := g.submodules(ctx, g.open(gitDir, dir), dir)
	if err != nil {
		return err
	}
	for _, sub := range all {
		subGitDir, checkout := filepath.Join(gitDir, "modules", sub.name), filepath.Join(dir, sub.path)
		link, err := os.Lstat(filepath.Join(checkout, ".git"))
		if err != nil || link.IsDir() || !exists(subGitDir) {
			continue
		}
		if _, err := g.database(subGitDir).run(ctx, "config", "core.worktree", checkout); err != nil {
			return err
		}
		if err := writeLink(checkout, subGitDir); err != nil {
			return err
		}
		if err := g.relinkSubmodules(ctx, subGitDir, checkout); err != nil {
			return err
		}
	}
	return nil
}

// submoduleGitDirs lists the repositories that a git folder holds, at every depth, checked out or not.
func submoduleGitDirs(gitDir string) (found []string, err error) {
	modules := filepath.Join(gitDir, "modules")
	if gitDir == "" || !exists(modules) {
		return nil, nil
	}
	err = filepath.WalkDir(modules, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || !exists(filepath.Join(path, "HEAD")) || !exists(filepath.Join(path, "objects")) {
			return err
		}
		inner, err := submoduleGitDirs(path)
		if err != nil {
			return err
		}
		found = append(append(found, path), inner...)
		return fs.SkipDir
	})
	return found, err
}
