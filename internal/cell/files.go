package cell

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/paths"
)

var extensions = []string{".yaml", ".yml"}

// Named returns the path of the cell of that name under cells/, or "".
func Named(p paths.Paths, name string) string {
	if CheckName(name) != nil {
		return ""
	}
	for _, ext := range extensions {
		// Lstat, so that a broken link is an error later and not a launch with no cell.
		if _, err := os.Lstat(p.Config("cells", name+ext)); err == nil {
			return p.Config("cells", name+ext)
		}
	}
	return ""
}

// Names lists the cells under cells/.
func Names(p paths.Paths) []string {
	entries, _ := os.ReadDir(p.Config("cells"))
	var names []string
	for _, entry := range entries {
		for _, ext := range extensions {
			if name, ok := strings.CutSuffix(entry.Name(), ext); ok && CheckName(name) == nil {
				names = append(names, name)
			}
		}
	}
	return names
}

// Create writes a new cell: cells/NAME.yaml, or with no name the cell.yaml of the folder here. It never overwrites.
func Create(p paths.Paths, here, name string, s Settings) (path string, err error) {
	var body struct {
		Name     string   `yaml:"name,omitempty"`
		Provider string   `yaml:"provider"`
		Dir      string   `yaml:"cwd,omitempty"`
		Model    string   `yaml:"model,omitempty"`
		Effort   string   `yaml:"effort,omitempty"`
		Mode     string   `yaml:"mode,omitempty"`
		Auth     string   `yaml:"auth"`
		Args     []string `yaml:"args,omitempty"`
	}
	body.Provider, body.Dir, body.Model, body.Mode, body.Auth, body.Args = s.Provider, s.Dir, s.Model, string(s.Mode), string(s.Auth), s.Args
	body.Effort = s.Effort
	path = filepath.Join(here, FileName)
	if name != "" {
		if err := CheckName(name); err != nil {
			return "", fault.New(fault.Usage, "%v", err)
		}
		if path = p.Config("cells", name+".yaml"); path == "" {
			return "", fault.New(fault.Usage, "there is no config folder: set HOME or XDG_CONFIG_HOME")
		}
		if existing := Named(p, name); existing != "" {
			path = existing
		}
		body.Name, body.Dir = name, cmp.Or(body.Dir, here)
	} else if CheckName(filepath.Base(here)) != nil {
		words := strings.FieldsFunc(filepath.Base(here), func(r rune) bool { return CheckName(string(r)) != nil })
		body.Name = cmp.Or(fmt.Sprintf("%.64s", strings.Join(words, "-")), "agent")
	}
	data, err := yaml.Marshal(body)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err != nil {
		return "", err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("%s already exists; edit it, or remove it first", path)
	} else if err != nil {
		return "", err
	}
	_, err = file.Write(append(data, guide...))
	return path, errors.Join(err, file.Close())
}

const guide = `
# auth: subscription withholds the provider's API key and endpoint variables; inherit passes them.
# Other keys, all optional. Relative paths start at this file.
# starter_prompt_path: brief.md
# model: NAME
# effort: high
# mode: ask
# on_limit: continue
# git_identity: {name: reviewer, email: reviewer@example.com}
# env: {RUST_LOG: debug}
# args: [--verbose]
`
