package worktree

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/spawn/spawn/internal/record"
)

func TestConditionGoesByMarksAndLinksAndNeverByContent(t *testing.T) {
	const (
		backLink = "repo/worktrees/lab1/gitdir"
		index    = "repo/worktrees/lab1/index"
		locked   = "repo/worktrees/lab1/locked"
		link     = "worktrees/lab/.git"
		mark     = "worktrees/.unfinished/lab"
		other    = "other/HEAD"
	)
	for name, c := range map[string]struct {
		files  []string
		linkTo string
		want   Condition
	}{
		"nothing":                   {want: Absent},
		"a deleted folder":          {files: []string{backLink, index}, want: Absent},
		"every file deleted":        {files: []string{backLink, index, link}, linkTo: "repo/worktrees/lab1", want: Whole},
		"locked by a person":        {files: []string{backLink, index, locked, link}, linkTo: "repo/worktrees/lab1", want: Whole},
		"a repository that moved":   {files: []string{backLink, index, link}, linkTo: "old", want: Whole},
		"marked":                    {files: []string{backLink, index, link, mark}, want: Unfinished},
		"locked by git, no index":   {files: []string{backLink, locked, link}, want: Unfinished},
		"a repository that is gone": {files: []string{link}, linkTo: "old", want: Foreign},
		"a copy of its repository":  {files: []string{backLink, index, link, other}, linkTo: "other", want: Foreign},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			content := map[string]string{backLink: filepath.Join(root, link), link: "gitdir: " + filepath.Join(root, c.linkTo)}
			for _, file := range append(c.files, "worktrees/.lock") {
				path := filepath.Join(root, file)
				if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
					t.Fatal(err)
				}
				if err := os.WriteFile(path, []byte(content[file]+"\n"), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			w := &record.Worktree{Repository: filepath.Join(root, "repo"), Path: filepath.Join(root, "worktrees", "lab")}
			if got := ConditionOf(w); got != c.want {
				t.Errorf("condition %d, want %d", got, c.want)
			}
		})
	}
}

func TestChildlessKeepsOneCommitOfEachLine(t *testing.T) {
	got := childless("merge left right\nleft base\nright base\nalone\n")
	if want := []string{"merge", "alone"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
