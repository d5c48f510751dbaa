package worktree

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The modes in a git tree.
const (
	modeFile       = "100644"
	modeExecutable = "100755"
	modeLink       = "120000"
	modeSubmodule  = "160000"
)

type entry struct{ mode, id string }

// tree is files by their paths, with forward slashes.
type tree map[string]entry

func (t tree) paths() []string { return slices.Sorted(maps.Keys(t)) }

// readIndex leaves out the sides of a conflict, which come from commits.
func readIndex(ctx context.Context, git runner) (tree, error) {
	out, err := git.run(ctx, "ls-files", "--stage", "-z")
	index := tree{}
	for _, line := range records(out) {
		about, path, _ := strings.Cut(line, "\t")
		if fields := strings.Fields(about); len(fields) == 3 && fields[2] == "0" {
			index[path] = entry{mode: fields[0], id: fields[1]}
		}
	}
	return index, err
}

// folder is what is on disk, read without git, so that no flag or setting hides any of it.
type folder struct {
	dir   string
	modes map[string]string // of each file, by its path
	gits  []string          // the path of each .git, but for the folder's own link
}

// readFolder does not enter the folders for which skip is true. Sockets and pipes have no content, and are left out.
func readFolder(dir string, skip func(path string) bool) (folder, error) {
	f := folder{dir: dir, modes: map[string]string{}}
	root := realPath(dir)
	err := filepath.WalkDir(root, func(full string, item fs.DirEntry, err error) error {
		if err != nil || full == root {
			return err
		}
		info, err := item.Info()
		if err != nil {
			return err
		}
		path := filepath.ToSlash(full[len(root)+1:])
		switch mode := info.Mode(); {
		case path == ".git" && !mode.IsDir():
		case item.Name() == ".git" && mode.IsDir():
			f.gits = append(f.gits, path)
			return fs.SkipDir
		case item.Name() == ".git":
			f.gits = append(f.gits, path)
		case mode.IsDir() && skip(path):
			return fs.SkipDir
		case mode&fs.ModeSymlink != 0:
			f.modes[path] = modeLink
		case mode.IsRegular() && mode&0o100 != 0:
			f.modes[path] = modeExecutable
		case mode.IsRegular():
			f.modes[path] = modeFile
		}
		return nil
	})
	return f, err
}

func skipNothing(string) bool { return false }

// hash returns the files as they are, with no filter. The options go to `git hash-object`.
func (f folder) hash(ctx context.Context, git runner, scratch string, options ...string) (tree, error) {
	paths := slices.Sorted(maps.Keys(f.modes))
	sources := make([]string, len(paths))
	for i, path := range paths {
		source := filepath.Join(f.dir, path)
		if f.modes[path] == modeLink { // git would follow it
			target, err := os.Readlink(source)
			if err != nil {
				return nil, err
			}
			source = filepath.Join(scratch, fmt.Sprint("link", i))
			if err := os.WriteFile(source, []byte(filepath.ToSlash(target)), 0o600); err != nil {
				return nil, err
			}
		}
		sources[i] = quotePath(source)
	}
	out, err := git.feed(ctx, lines(sources), append([]string{"hash-object", "--no-filters", "--stdin-paths"}, options...)...)
	if err != nil {
		return nil, err
	}
	ids := strings.Fields(out)
	if len(ids) != len(paths) {
		return nil, fmt.Errorf("git hashed %d of %d files", len(ids), len(paths))
	}
	files := tree{}
	for i, path := range paths {
		files[path] = entry{mode: f.modes[path], id: ids[i]}
	}
	return files, nil
}

// quotePath writes a path as git reads one from a line.
func quotePath(path string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`).Replace(path) + `"`
}

// changed returns a file that a checkout of the index would not give back, or "". All of the folder's files are in the index.
func (f folder) changed(ctx context.Context, git runner, index tree, scratch string) (string, error) {
	files, err := f.hash(ctx, git, scratch)
	if err != nil {
		return "", err
	}
	suspects := slices.DeleteFunc(files.paths(), func(path string) bool { return files[path] == index[path] })
	if len(suspects) == 0 {
		return "", nil
	}
	// A filter, or a file system with no modes or links, also makes a file differ from what is stored. So check them out.
	fresh, err := os.MkdirTemp(scratch, "checkout")
	if err != nil {
		return "", err
	}
	copier := git.withIndex(fresh + ".index")
	if err := fillIndex(ctx, copier, index); err != nil {
		return "", err
	}
	if _, err := copier.feed(ctx, strings.Join(suspects, "\x00")+"\x00", "checkout-index", "--prefix="+filepath.ToSlash(fresh)+"/", "-z", "--stdin"); err != nil {
		return "", err
	}
	given, err := readFolder(fresh, skipNothing)
	if err != nil {
		return "", err
	}
	for _, path := range suspects {
		mode := f.modes[path]
		if mode == modeLink || mode != given.modes[path] || !sameText(filepath.Join(f.dir, path), filepath.Join(fresh, path)) {
			return path, nil
		}
	}
	return "", nil
}

// sameText compares two files but for their line endings, which git converts in both directions.
func sameText(a, b string) bool {
	dataA, errA := os.ReadFile(a)
	dataB, errB := os.ReadFile(b)
	unix := func(data []byte) []byte { return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")) }
	return errA == nil && errB == nil && bytes.Equal(unix(dataA), unix(dataB))
}

// fillIndex puts files in an empty index. git passes over a path that it thinks unsafe, which here is an error.
func fillIndex(ctx context.Context, git runner, files tree) error {
	var input strings.Builder
	for _, path := range files.paths() {
		fmt.Fprintf(&input, "%s %s\t%s\x00", files[path].mode, files[path].id, path)
	}
	if _, err := git.feed(ctx, input.String(), "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	taken, err := readIndex(ctx, git)
	if err != nil {
		return err
	}
	for path := range files {
		if _, ok := taken[path]; !ok {
			return fmt.Errorf("git will not store a file named %q", path)
		}
	}
	return nil
}
