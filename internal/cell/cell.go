// Package cell reads an agent's declared settings, and the defaults in config.yaml.
package cell

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/google/uuid"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gopkg.in/yaml.v3"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/paths"
	"github.com/spawn/spawn/membrane"
)

// FileName is the cell that a folder can hold for itself.
const FileName = "cell.yaml"

// Cell is a cell file and its starter prompt, each read once.
type Cell struct {
	Settings
	Path        string
	Name        string // may be unfit for an agent, if it comes from the file's name
	StarterPath string
	Starter     string
	SessionID   string
	Env         map[string]string // with git_identity's variables
	SetsEnv     bool              // it has an env key of its own
	Digest      string            // SHA-256 of the bytes of both files
	Warning     string

	lines map[string]int
}

// At returns FILE:LINE of a key, for a problem that shows only after loading.
func (c *Cell) At(key string) string {
	if line, ok := c.lines[key]; ok {
		return fmt.Sprintf("%s:%d", c.Path, line)
	}
	return c.Path
}

// swarph holds the keys of swarph's cell files that are spelled otherwise here.
type swarph struct {
	role          string
	alwaysApprove *bool
}

// Load reads the cell at an absolute path. home is what "~" means.
func Load(path, home string) (*Cell, error) {
	data, err := ReadFile(path)
	if err != nil {
		return nil, fault.New(fault.BadCell, "cannot read the cell: %v", err)
	}
	c := &Cell{Path: path, Env: map[string]string{}, lines: map[string]int{}}
	var old swarph
	var starter []byte
	if c.Warning, err = parse(path, data, c.keys(home, &old, &starter)); err != nil {
		return nil, err
	}
	if err := c.translate(old); err != nil {
		return nil, fault.New(fault.BadCell, "%s: %v", path, err)
	}
	if dir, file := filepath.Dir(path), filepath.Base(path); strings.EqualFold(file, FileName) {
		c.Name, c.Dir = cmp.Or(c.Name, filepath.Base(dir)), cmp.Or(c.Dir, dir)
	} else {
		c.Name = cmp.Or(c.Name, strings.TrimSuffix(file, filepath.Ext(file)))
	}
	c.Digest = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%d\n%s%s", len(data), data, starter)))
	return c, nil
}

func (c *Cell) keys(home string, old *swarph, starter *[]byte) keys {
	var version string
	return keys{
		"name": into(&c.Name, checked(CheckName)),
		"role": into(&old.role, checked(CheckName)),
		"cwd": func(node *yaml.Node) (err error) {
			c.lines["cwd"] = node.Line
			c.Dir, err = c.path(node, home)
			return err
		},
		"starter_prompt_path": func(node *yaml.Node) (err error) {
			if node.Tag == "!!null" {
				return nil
			}
			if c.StarterPath, err = c.path(node, home); err == nil {
				*starter, err = ReadFile(c.StarterPath)
			}
			if err == nil {
				c.Starter, err = decodeText(*starter)
			}
			return err
		},
		"provider": func(node *yaml.Node) error {
			c.lines["provider"] = node.Line
			return into(&c.Provider, lower)(node)
		},
		"model":          into(&c.Model, checked(CheckWord)),
		"mode":           into(&c.Mode, ParseMode),
		"sandbox":        into(&c.Sandbox, parseSandbox),
		"auth":           into(&c.Auth, ParseAuth),
		"effort":         into(&c.Effort, checked(CheckWord)),
		"on_limit":       into(&c.OnLimit, parseOnLimit),
		"session_id":     into(&c.SessionID, parseID),
		"always_approve": into(&old.alwaysApprove, parseBool),
		"schema_version": into(&version, checked(checkVersion)),
		"args":           list(&c.Args, func(string) error { return nil }),
		"env":            c.takeEnv,
		"git_identity":   c.takeIdentity,
	}
}

func (c *Cell) translate(old swarph) error {
	if old.role != "" {
		c.Name, c.Auth = old.role, cmp.Or(c.Auth, Subscription)
	}
	if old.alwaysApprove == nil {
		return nil
	}
	if c.Mode != "" && *old.alwaysApprove != (c.Mode == membrane.NoAsk) {
		return errors.New("always_approve and mode disagree; keep mode alone")
	}
	if *old.alwaysApprove {
		c.Mode = membrane.NoAsk
	}
	return nil
}

// path resolves a value against the cell's folder. A bare ~, which YAML reads as null, is the home.
func (c *Cell) path(node *yaml.Node, home string) (string, error) {
	value, err := scalar(node)
	switch rest, tilde := strings.CutPrefix(value, "~"); {
	case err != nil, value == "", node.Tag == "!!null" && !tilde:
		return "", err
	case tilde && (rest == "" || rest[0] == '/' || rest[0] == filepath.Separator):
		if home == "" {
			return "", errors.New("there is no home folder for ~ to mean")
		}
		return filepath.Join(home, rest), nil
	case filepath.IsAbs(value):
		return filepath.Clean(value), nil
	}
	return filepath.Join(filepath.Dir(c.Path), value), nil
}

func (c *Cell) takeEnv(node *yaml.Node) error {
	return each(node, func(name string, value *yaml.Node) (err error) {
		if name == "" || strings.ContainsAny(name, "= \x00") {
			return errors.New("not the name of a variable; write NAME: value")
		}
		if name == paths.NameVar || name == paths.StateVar {
			return errors.New("spawn sets this variable itself")
		}
		c.SetsEnv = true
		c.Env[name], err = scalar(value)
		return err
	})
}

func (c *Cell) takeIdentity(node *yaml.Node) error {
	var name, email string
	unknown, err := keys{"name": into(&name, text), "email": into(&email, text)}.take(node)
	if err == nil && len(unknown) > 0 {
		err = fmt.Errorf("it has name and email, not %s", unknown[0])
	}
	for suffix, value := range map[string]string{"_NAME": name, "_EMAIL": email} {
		if value != "" {
			c.Env["GIT_AUTHOR"+suffix], c.Env["GIT_COMMITTER"+suffix] = value, value
		}
	}
	return err
}

// decodeText gives a file that was saved on Windows the text that it shows.
func decodeText(data []byte) (string, error) {
	decoded, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	if strings.Count(decoded, "\r\n") == strings.Count(decoded, "\n") {
		decoded = strings.ReplaceAll(decoded, "\r\n", "\n")
	}
	if strings.TrimSpace(decoded) == "" {
		return "", err
	}
	return decoded, err
}

// parseBool takes YAML 1.1's words too, as swarph's parser does.
func parseBool(word string) (*bool, error) {
	switch strings.ToLower(word) {
	case "true", "yes", "on":
		return new(true), nil
	case "false", "no", "off":
		return new(false), nil
	}
	return nil, fmt.Errorf("%q is neither true nor false", word)
}

// parseSandbox leaves "off" alone, which is a provider's own value.
func parseSandbox(word string) (string, error) {
	if on, err := parseBool(word); err == nil && !strings.EqualFold(word, "off") {
		return fmt.Sprint(*on), nil
	}
	return lower(word)
}

func parseID(word string) (string, error) {
	if id, err := uuid.Parse(word); err == nil {
		return id.String(), nil
	}
	return word, CheckID(word)
}

func checkVersion(version string) error {
	if !strings.EqualFold(version, "v1") {
		return fmt.Errorf("%q is not v1, the only version", version)
	}
	return nil
}
