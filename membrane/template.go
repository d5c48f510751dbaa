package membrane

import (
	"encoding/json"
	"net/url"
	"path/filepath"
	"strings"
)

// Placeholder is a name in braces, which a template has in place of a value. Other text in braces is left alone, as is ${name}.
// {name:json} is the value as a JSON string, with its quotes, {name:escaped} is that without them, and {name:url} is a path as a file: URL.
type Placeholder string

// The placeholders. Each of the first six is for the [Args] of that name, and the rest are for any template of a named launch.
const (
	ID      Placeholder = "id"
	Name    Placeholder = "name"
	Model   Placeholder = "model"
	Effort  Placeholder = "effort"
	Starter Placeholder = "starter"
	Prompt  Placeholder = "prompt"

	Dir   Placeholder = "dir"   // the agent's folder; any template may have it
	Hook  Placeholder = "hook"  // see [Request]
	Files Placeholder = "files" // the folder that holds the Spec's Files
	Spawn Placeholder = "spawn" // spawn's executable, for `spawn report`
)

type values map[Placeholder]string

func (r Request) values() values {
	return values{
		ID: r.Conversation, Name: r.Name, Model: r.Model, Effort: r.Effort, Starter: r.Starter, Prompt: r.Prompt,
		Dir: r.Dir, Hook: r.Hook, Files: r.FilesDir, Spawn: r.Spawn,
	}
}

// Fill returns a template with the request's values in it. A value is never searched for placeholders itself.
func (r Request) Fill(template string) string { return r.values().fill(template) }

func (v values) fill(template string) string {
	var filled strings.Builder
	for {
		before, rest, found := strings.Cut(template, "{")
		filled.WriteString(before)
		if !found {
			return filled.String()
		}
		inside, after, closed := strings.Cut(rest, "}")
		if value, known := v.of(inside); closed && known && !strings.HasSuffix(before, "$") {
			filled.WriteString(value)
			template = after
		} else {
			filled.WriteString("{")
			template = rest
		}
	}
}

func (v values) of(inside string) (string, bool) {
	name, form, hasForm := strings.Cut(inside, ":")
	value, known := v[Placeholder(name)]
	switch {
	case !known, !hasForm:
		return value, known
	case form == "json":
		return QuoteJSON(value), true
	case form == "escaped":
		quoted := QuoteJSON(value)
		return quoted[1 : len(quoted)-1], true
	case form == "url":
		return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(value), "/")}).String(), true
	}
	return "", false
}

// QuoteJSON returns a string that is JSON, and TOML and JavaScript too.
func QuoteJSON(s string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(s) // a string always encodes
	return strings.ReplaceAll(strings.TrimSuffix(quoted.String(), "\n"), "\x7f", `\u007f`)
}
