package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spawn/spawn/internal/bounded"
)

func encode(r *Record) ([]byte, error) {
	stored := r.rewrite(escape)
	stored.Version = Version
	data, err := json.Marshal(stored)
	if len(data) > maxRecord-bounded.MB { // a run is still to be added
		return nil, fmt.Errorf("the record of %s would be over the limit of %d MB; give it fewer arguments", r.Name, maxRecord/bounded.MB)
	}
	return append(data, '\n'), err
}

func decode(name string, data []byte) (*Record, error) {
	var r Record
	decoder := json.NewDecoder(bytes.NewReader(data))
	err := decoder.Decode(&r)
	// The line that Commit adds, if it is there. After a power cut it may not be, and the run is then a lost one.
	if run := (Run{}); decoder.Decode(&run) == nil {
		r.Run = run
	}
	switch {
	case r.Version > Version:
		return nil, fmt.Errorf("a newer spawn wrote it (format %d); upgrade this one", r.Version)
	case err != nil:
		return nil, err
	case r.Name != name && strings.EqualFold(r.Name, name):
		return nil, fmt.Errorf("%w: this file system does not tell %s from %s", errOtherCase, name, r.Name)
	case r.Version == 0 || r.Name != name || r.Settings.Provider == "" || r.Run.Mark == "":
		return nil, errors.New("fields are missing")
	}
	return r.rewrite(unescape), nil
}

var errOtherCase = errors.New("the name is taken")

// rewrite returns a copy in which f has been applied to the folders and arguments.
func (r Record) rewrite(f func(string) string) *Record {
	r.Dir, r.Settings.Dir, r.Flags.Dir, r.Cell.Path = f(r.Dir), f(r.Settings.Dir), f(r.Flags.Dir), f(r.Cell.Path)
	for _, args := range []*[]string{&r.Settings.Args, &r.Flags.Args} {
		*args = slices.Clone(*args)
		for i, arg := range *args {
			(*args)[i] = f(arg)
		}
	}
	if r.Prior != nil {
		r.Prior = r.Prior.rewrite(f)
	}
	return &r
}

// escape keeps bytes that JSON would replace. No path or argument can start with a NUL.
func escape(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return "\x00" + strconv.Quote(s)
}

func unescape(s string) string {
	if quoted, ok := strings.CutPrefix(s, "\x00"); ok {
		s, _ = strconv.Unquote(quoted)
	}
	return s
}
