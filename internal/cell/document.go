package cell

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/spawn/spawn/internal/bounded"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/suggest"
)

const (
	maxFileSize = bounded.MB
	maxExpanded = 4 * maxFileSize // what aliases may make of a file
)

// ReadFile reads a regular file of up to 1 MB.
func ReadFile(path string) ([]byte, error) { return bounded.ReadFile(path, maxFileSize) }

// keys gives, for each key that a mapping may have, the function that takes its value.
type keys map[string]func(*yaml.Node) error

// lineError is a problem at one line of a file.
type lineError struct {
	line int
	error
}

// parse reads a document of keys, and returns a warning if it has others.
func parse(path string, data []byte, known keys) (warning string, err error) {
	root, err := onlyDocument(data)
	var unknown []string
	if err != nil {
		err = explain(data, err)
	} else if root != nil {
		unknown, err = known.take(root)
	}
	if err != nil {
		return "", fault.New(fault.BadCell, "%s", locate(path, err))
	}
	if len(unknown) > 0 {
		warning = fmt.Sprintf("%s: ignoring keys that spawn does not have: %.300s", path, strings.Join(unknown, ", "))
	}
	return warning, nil
}

// explain names the invisible or pasted cause of a syntax error, where there is one.
func explain(data []byte, err error) error {
	for _, mistake := range [][2]string{
		{`(?m)^ *\t`, "this line is indented with a tab; use spaces"},
		{`:\x{a0}`, "a no-break space follows the colon; type a plain one"},
		{"(?m)^```", "this line is a Markdown fence; remove it"},
	} {
		if at := regexp.MustCompile(mistake[0]).FindIndex(data); at != nil && strings.HasPrefix(err.Error(), "yaml: ") {
			return lineError{1 + bytes.Count(data[:at[0]], []byte("\n")), errors.New(mistake[1])}
		}
	}
	return err
}

// locate words an error as FILE:LINE: PROBLEM.
func locate(path string, err error) string {
	if at, ok := errors.AsType[lineError](err); ok {
		return fmt.Sprintf("%s:%d: %v", path, at.line, at.error)
	}
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if at := regexp.MustCompile(`line (\d+): (.*)`).FindStringSubmatch(message); at != nil {
		return fmt.Sprintf("%s:%s: %s", path, at[1], at[2])
	}
	return path + ": " + message
}

// onlyDocument returns nil for a file of nothing but comments.
func onlyDocument(data []byte) (root *yaml.Node, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return nil, err
		}
		switch content, budget := document.Content[0], maxExpanded; {
		case content.Tag == "!!null":
		case root != nil:
			return nil, lineError{content.Line, errors.New("a second document starts here, and a file holds one")}
		case !fits(content, 0, &budget):
			return nil, errors.New("its aliases expand without bound")
		default:
			root = content
		}
	}
}

// fits follows aliases as a reader would, and gives up once that costs too much.
func fits(node *yaml.Node, depth int, budget *int) bool {
	const maxDepth = 100
	*budget -= 1 + len(node.Value)
	if *budget < 0 || depth > maxDepth {
		return false
	}
	return !slices.ContainsFunc(node.Content, func(child *yaml.Node) bool { return !fits(resolve(child), depth+1, budget) })
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Alias != nil {
		return node.Alias
	}
	return node
}

// each visits a mapping in order, and then what it merges with "<<". The library
// would do it too, but compares every key with every other, and drops their lines.
func each(node *yaml.Node, visit func(key string, value *yaml.Node) error) error {
	return eachUnseen(node, map[string]*yaml.Node{}, visit)
}

func eachUnseen(node *yaml.Node, seen map[string]*yaml.Node, visit func(string, *yaml.Node) error) error {
	if node.Tag == "!!null" {
		return nil
	}
	if node.Kind != yaml.MappingNode {
		return lineError{node.Line, errors.New("expected `key: value` lines, with a space after each colon")}
	}
	var merged []*yaml.Node
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := resolve(pair[0]), resolve(pair[1])
		switch {
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.Tag == "!!merge":
			merged = append(merged, value)
		case seen[key.Value] == node:
			return lineError{key.Line, fmt.Errorf("%s is given twice", key.Value)}
		case seen[key.Value] == nil:
			seen[key.Value] = node
			if err := visit(key.Value, value); errors.As(err, new(lineError)) {
				return err
			} else if err != nil {
				return lineError{key.Line, fmt.Errorf("%s: %w", key.Value, err)}
			}
		}
	}
	for _, other := range merged {
		if err := eachUnseen(resolve(other), seen, visit); err != nil {
			return err
		}
	}
	return nil
}

// take hands each value to its function, and returns the keys that have none.
func (k keys) take(node *yaml.Node) (unknown []string, err error) {
	names := slices.Sorted(maps.Keys(k))
	err = each(node, func(key string, value *yaml.Node) error {
		if take, ok := k[key]; ok {
			return take(value)
		}
		if hint := suggest.Hint(key, names); hint != "" {
			return errors.New("no such key" + hint)
		}
		unknown = append(unknown, key)
		return nil
	})
	return unknown, err
}

// scalar returns a value as it was written: 1.10 is not 1.1, and ~ is the home folder.
func scalar(node *yaml.Node) (string, error) {
	if node = resolve(node); node.Kind != yaml.ScalarNode {
		return "", errors.New("expected one value, not a list or a mapping")
	}
	return node.Value, nil
}

// into returns a function that parses one value into a field. A null leaves the field unset.
func into[T any](field *T, parse func(string) (T, error)) func(*yaml.Node) error {
	return func(node *yaml.Node) error {
		value, err := scalar(node)
		if err == nil && node.Tag != "!!null" {
			*field, err = parse(strings.TrimSpace(value))
		}
		return err
	}
}

func checked(check func(string) error) func(string) (string, error) {
	return func(value string) (string, error) { return value, check(value) }
}

func lower(value string) (string, error) { return strings.ToLower(value), nil }

func text(value string) (string, error) { return value, nil }

func list(field *[]string, check func(string) error) func(*yaml.Node) error {
	return func(node *yaml.Node) error {
		if node.Kind != yaml.SequenceNode && node.Tag != "!!null" {
			return errors.New("expected a list, such as [a, b]")
		}
		for _, item := range node.Content {
			value, err := scalar(item)
			if err == nil && value == "" && item.Tag == "!!null" {
				err = errors.New(`an item is missing; write "" for an empty one`)
			}
			if err = errors.Join(err, check(value)); err != nil {
				return lineError{item.Line, err}
			}
			*field = append(*field, value)
		}
		return nil
	}
}
