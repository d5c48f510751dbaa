package journal

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// hour names one of the journal's files. Hours sort as text in the order of time.
type hour string

const (
	hourFormat = "2006-01-02T15"
	extension  = ".jsonl"
)

func hourOf(t time.Time) hour { return hour(t.UTC().Format(hourFormat)) }

func (h hour) endsBefore(t time.Time) bool { return h < hourOf(t) }

func (j Journal) path(h hour) string { return filepath.Join(j.Dir, string(h)+extension) }

func (j Journal) file(t time.Time) string { return j.path(hourOf(t)) }

// hours lists those that have a file and do not end before since, oldest first. Any other file in the folder is left alone.
func (j Journal) hours(since time.Time) ([]hour, error) {
	dir, err := os.Open(j.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	var hours []hour
	first := hourOf(since)
	for _, name := range names {
		stem, ours := strings.CutSuffix(name, extension)
		if !ours || hour(stem) < first {
			continue
		}
		if _, err := time.Parse(hourFormat, stem); err == nil {
			hours = append(hours, hour(stem))
		}
	}
	slices.Sort(hours)
	return hours, err
}
