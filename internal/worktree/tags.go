package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spawn/spawn/internal/notes"
)

type tag struct{ id, name string }

// clonedRefsFile lists, in a submodule's git folder, the refs that it came with. git keeps no note of which tags a remote has.
const clonedRefsFile = "spawn-cloned-refs"

// noteClonedRefs is for a submodule that has just been cloned, when all that it came with is in packed-refs.
func noteClonedRefs(checkout string) error {
	gitDir := readLink(filepath.Join(checkout, ".git"))
	if gitDir == "" {
		return nil
	}
	refs, err := os.ReadFile(filepath.Join(gitDir, "packed-refs"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(gitDir, clonedRefsFile), refs, 0o600)
}

// unsharedTags returns an inner repository's tags, but for those that a submodule came with or the project's copy has.
func (g Git) unsharedTags(ctx context.Context, s site, gitDir string) ([]tag, error) {
	list := []string{"for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"}
	ours, err := g.database(gitDir).run(ctx, list...)
	if err != nil || ours == "" {
		return nil, err
	}
	cloned, _ := os.ReadFile(filepath.Join(gitDir, clonedRefsFile)) // without it, more tags count as its own
	shared := parseTags(string(cloned))
	if original, isSubmodule := s.projectCopy(gitDir); isSubmodule && exists(original) {
		theirs, err := g.database(original).run(ctx, list...)
		if err != nil {
			return nil, err
		}
		shared = append(shared, parseTags(theirs)...)
	}
	return slices.DeleteFunc(parseTags(ours), func(t tag) bool { return slices.Contains(shared, t) }), nil
}

func parseTags(refs string) (tags []tag) {
	for line := range strings.SplitSeq(refs, "\n") {
		if id, name, ok := strings.Cut(line, " refs/tags/"); ok {
			tags = append(tags, tag{id: id, name: name})
		}
	}
	return tags
}

// saveTags gives the inner repositories' own tags refs beside a save's, since a tag cannot be a commit's parent.
func (g Git) saveTags(ctx context.Context, s site, repositories []string, ref string) error {
	var updates []string
	for _, gitDir := range repositories {
		tags, err := g.unsharedTags(ctx, s, gitDir)
		if err != nil {
			return err
		}
		var ids []string
		for _, t := range tags {
			ids = append(ids, t.id)
			updates = append(updates, fmt.Sprintf("update %s-tags/%.12[2]s/%[3]s %[2]s", ref, t.id, t.name))
		}
		if err := g.fetch(ctx, s, gitDir, ids); err != nil {
			return err
		}
	}
	if len(updates) == 0 {
		return nil
	}
	slices.Sort(updates) // two repositories may have the same tag
	if _, err := g.database(s.Repository).feed(ctx, lines(slices.Compact(updates)), "update-ref", "--stdin"); err != nil {
		return err
	}
	notes.Tellf(ctx, "saved the tags of its submodules and nested repositories; `git for-each-ref %s-tags` lists them", ref)
	return nil
}
