package claude

import (
	"cmp"
	"path/filepath"
	"unicode"
	"unicode/utf16"

	"github.com/spawn/spawn/membrane"
)

// Locate goes straight to the project's folder, and searches the others only when it must.
func (c Claude) Locate(conv membrane.Conversation) (string, error) {
	if conv.Parent != "" {
		return locateSubAgent(conv), nil
	}
	project, exact := projectFolder(conv.Dir)
	if found := membrane.FindFile(conv.Home, "projects/"+project+"/"+conv.ID+".jsonl"); found != "" || exact && !conv.Expected {
		return found, nil
	}
	return c.Base.Locate(conv)
}

// projectFolder returns a pattern for the folder under projects/ that holds dir's transcripts, and whether it is sure of it.
func projectFolder(dir string) (pattern string, exact bool) {
	const longestPlainName = 200 // beyond it, claude appends a hash
	resolved, err := filepath.EvalSymlinks(dir)
	exact = err == nil
	var name []byte
	for _, unit := range utf16.Encode([]rune(cmp.Or(resolved, dir))) {
		switch r := rune(unit); {
		case r > unicode.MaxASCII:
			name, exact = append(name, '-'), false // it may have been normalised first
		case unicode.IsLetter(r), unicode.IsDigit(r):
			name = append(name, byte(r))
		default:
			name = append(name, '-')
		}
	}
	if len(name) > longestPlainName {
		return string(name[:longestPlainName]) + "*", false
	}
	return string(name), exact
}
