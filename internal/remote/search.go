package remote

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spawn/spawn/internal/environ"
	"github.com/spawn/spawn/internal/notes"
)

// usualDirs are where package managers and users install programs. On macOS, sshd's PATH has none of them.
var usualDirs = []string{
	"$HOME/.local/bin", "$HOME/bin", "$HOME/go/bin", "$HOME/.nix-profile/bin",
	"/opt/homebrew/bin", "/usr/local/bin", "/opt/local/bin", "/home/linuxbrew/.linuxbrew/bin",
}

// WithUsualDirs returns the environment for a request that has arrived: if its PATH has no tmux, it gains the usual folders.
func WithUsualDirs(env environ.List) environ.List {
	if env.Find("tmux") != "" {
		return env
	}
	path := env.Path()
	for _, dir := range usualDirs {
		dir = os.Expand(dir, env.Get)
		if info, err := os.Stat(dir); err == nil && info.IsDir() && !slices.Contains(path, dir) {
			path = append(path, dir)
		}
	}
	return env.With("PATH=" + strings.Join(path, string(filepath.ListSeparator)))
}

// lookup is a way to have a host's login shell run spawn.
type lookup int

const (
	byName       lookup = iota // the only one that Windows understands
	searching                  // on the PATH, and then in the usual folders
	searchingNew               // the same, but nothing runs if byName would have found it, and so has run it already
)

// The exit codes of a search.
const (
	codeNotFound = 118
	codeOnPath   = 119
)

// words returns the start of the command. A script has nothing that csh, fish or a POSIX shell would act on between single quotes.
func (l lookup) words() []string {
	if l == byName {
		return []string{"spawn"}
	}
	const found = "command -v spawn >/dev/null"
	script := fmt.Sprintf(`PATH="$PATH:%s"; %s || exit %d; exec spawn "$@"`, strings.Join(usualDirs, ":"), found, codeNotFound)
	if l == searchingNew {
		script = fmt.Sprintf("%s && exit %d; %s", found, codeOnPath, script)
	}
	return []string{"/bin/sh", "-c", "'" + script + "'", "sh"}
}

// outcome is how one run of ssh ended.
type outcome struct {
	code       int
	complaint  string // the last thing that ssh or the login shell said
	complained bool   // the login shell said that it has no spawn

	release func() error // shows that complaint, if it was held back
}

// mayLackSpawn allows for csh, which exits 1. An agent that ran in place may have given either code too.
func (o outcome) mayLackSpawn() bool { return o.code == 127 || o.code == 1 && o.complained }

// reach runs spawn on the host, once, and returns its exit code. It searches only a host that has no spawn on its PATH.
func (s Session) reach(ctx context.Context, try func(lookup) (outcome, error)) (int, error) {
	how := byName
	if _, err := os.Stat(s.searchFile()); err == nil {
		how = searching
	}
	result, err := try(how)
	if err == nil && how == byName && result.mayLackSpawn() {
		var second outcome
		second, err = try(searchingNew)
		if second.code != codeOnPath {
			how, result = searchingNew, second
		} else if result.release != nil {
			err = result.release() // it was the agent's
		}
	}
	if err != nil {
		return 0, err
	}
	if err := s.remember(how, result); err != nil {
		notes.Tellf(ctx, "cannot remember how to find spawn on %s: %v", s.Envelope.Origin.Host, err)
	}
	return s.exitCode(result)
}

// remember saves the next request a round trip. Any failure forgets, since the name may be another machine's by now.
func (s Session) remember(how lookup, result outcome) error {
	switch file := s.searchFile(); {
	case how == searchingNew && result.code == 0:
		return errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, nil, 0o600))
	case how == searching && result.code != 0:
		if err := os.Remove(file); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// searchFile exists for a host whose spawn took a search.
func (s Session) searchFile() string {
	return filepath.Join(s.Paths.State, "searched-hosts", fmt.Sprintf("%.12x", sha256.Sum256([]byte(s.Envelope.Origin.Host))))
}
