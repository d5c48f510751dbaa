package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// linked is a checkout that `git worktree add` made, and the folder in which its repository keeps its HEAD and index.
type linked struct{ dir, gitDir string }

func linkedAt(gitDir string) linked {
	return linked{dir: filepath.Dir(readLink(filepath.Join(gitDir, "gitdir"))), gitDir: gitDir}
}

func linkedTo(repository string) (all []linked) {
	entries, _ := os.ReadDir(filepath.Join(repository, "worktrees")) // a repository that cannot be read knows no worktree
	for _, entry := range entries {
		all = append(all, linkedAt(filepath.Join(repository, "worktrees", entry.Name())))
	}
	return all
}

func (l linked) belongsTo(repository string) bool {
	return sameFile(filepath.Dir(filepath.Dir(l.gitDir)), repository)
}

// contents is all that would go with a worktree, or be broken by its going.
type contents struct {
	files        folder
	repositories []string // the git folders of its submodules and nested repositories
	nested       []linked // checkouts inside it, of any repository
	outside      []linked // checkouts elsewhere, of a repository that it holds
}

// readContents returns what it could read beside any error.
func readContents(s site) (contents, error) {
	var c contents
	var walkErr error
	if exists(s.Path) {
		c.files, walkErr = readFolder(s.Path, skipNothing)
	}
	withSubmodules := []string{s.gitDir}
	for _, name := range c.files.gits {
		dotGit := filepath.Join(s.Path, name)
		if info, err := os.Lstat(dotGit); err != nil || info.IsDir() {
			c.repositories = append(c.repositories, dotGit)
			withSubmodules = append(withSubmodules, dotGit)
		} else if l, ok := readLinked(filepath.Dir(dotGit)); ok {
			c.nested = append(c.nested, l)
			withSubmodules = append(withSubmodules, l.gitDir)
		}
	}
	errs := []error{walkErr}
	for _, gitDir := range withSubmodules {
		submodules, err := submoduleGitDirs(gitDir)
		c.repositories, errs = append(c.repositories, submodules...), append(errs, err)
	}
	for _, repository := range slices.Concat(c.repositories, bareWithCheckouts(c.files)) {
		for _, l := range linkedTo(repository) {
			if !slices.ContainsFunc(c.nested, func(n linked) bool { return sameFile(n.gitDir, l.gitDir) }) {
				c.outside = append(c.outside, l)
			}
		}
	}
	return c, errors.Join(errs...)
}

// readLinked is false for a submodule, and for a copy of a checkout that is still somewhere else.
func readLinked(dir string) (linked, bool) {
	gitDir := readLink(filepath.Join(dir, ".git"))
	if gitDir == "" || !exists(filepath.Join(gitDir, "commondir")) {
		return linked{}, false
	}
	known := linkedAt(gitDir).dir
	return linked{dir: dir, gitDir: gitDir}, sameFile(known, dir) || !exists(known)
}

// bareWithCheckouts finds such repositories among a folder's files, where no .git gives them away.
func bareWithCheckouts(f folder) (found []string) {
	for file := range f.modes {
		if entries := path.Dir(path.Dir(file)); path.Base(file) == "commondir" && path.Base(entries) == "worktrees" {
			found = append(found, filepath.Join(f.dir, path.Dir(entries)))
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// checkSelfContained returns an error if deleting the worktree would break a checkout or repository elsewhere, which no save can mend.
func (c contents) checkSelfContained(s site) error {
	if len(c.outside) > 0 {
		return fmt.Errorf("the checkout %s needs a repository that it holds", c.outside[0].dir)
	}
	for _, l := range c.nested {
		if !l.belongsTo(s.Repository) && !slices.ContainsFunc(c.repositories, l.belongsTo) {
			return fmt.Errorf("%s is a worktree of another repository", l.dir)
		}
	}
	return nil
}

// linksAfterMove returns the checkouts whose links a move of the worktree breaks, with the paths that they will have.
func (c contents) linksAfterMove(from, to string) (broken []linked) {
	moved := func(path string) string {
		if below, ok := strings.CutPrefix(realPath(path), realPath(from)+string(filepath.Separator)); ok {
			return filepath.Join(to, below)
		}
		return path
	}
	for _, l := range slices.Concat(c.nested, c.outside) {
		after := linked{dir: moved(l.dir), gitDir: moved(l.gitDir)}
		if after != l && sameFile(readLink(filepath.Join(l.dir, ".git")), l.gitDir) {
			broken = append(broken, after)
		}
	}
	return broken
}

// repair links a checkout and its git folder to each other.
func (g Git) repair(ctx context.Context, l linked) error {
	if err := writeBackLink(l.gitDir, l.dir); err != nil {
		return err
	}
	return errors.Join(writeLink(l.dir, l.gitDir), g.relinkSubmodules(ctx, l.gitDir, l.dir))
}

func writeBackLink(gitDir, dir string) error {
	link := filepath.ToSlash(filepath.Join(realPath(dir), ".git"))
	return os.WriteFile(filepath.Join(gitDir, "gitdir"), []byte(link+"\n"), 0o600)
}
