// Package notify runs the user's command once for each event that config.yaml asks for.
// Any command posts events to a spool, and the watcher's Runner empties it.
package notify

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/environ"
	"github.com/spawn/spawn/internal/journal"
	"github.com/spawn/spawn/internal/paths"
)

// Notifier is the notifications of one state folder.
type Notifier struct {
	Paths   paths.Paths
	Journal journal.Journal
	Env     environ.List // the command's; only a Runner needs it
}

// Configured reports that config.yaml has a command to run, or may have one and cannot be read.
func (n Notifier) Configured() bool {
	setting, err := n.setting()
	return setting.Run != nil || err != nil && n.mayBeConfigured()
}

// Post takes over a file of journal lines in the state folder, by one rename or removal.
// A file that has gone was posted by another process.
func (n Notifier) Post(file string) error {
	wanted, err := n.wantsAny(file)
	switch {
	case err != nil:
	case wanted:
		err = n.spool().add(file)
	default:
		err = os.Remove(file)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Pending reports that a notification has yet to start, or to be seen to its end.
func (n Notifier) Pending() bool { return len(n.spool().list()) > 0 }

func (n Notifier) setting() (cell.Notify, error) {
	config, err := cell.LoadConfig(n.Paths)
	if err != nil {
		return cell.Notify{}, err
	}
	return config.Notify, nil
}

// mayBeConfigured is for a config.yaml that does not load. One that never had the key must not keep a watcher alive.
func (n Notifier) mayBeConfigured() bool {
	data, err := cell.ReadFile(cell.ConfigFile(n.Paths))
	narrow := bytes.ReplaceAll(data, []byte{0}, nil) // it may be UTF-16
	return err != nil || bytes.Contains(narrow, []byte("notify"))
}

func (n Notifier) wantsAny(file string) (bool, error) {
	setting, err := n.setting()
	if setting.Run == nil {
		return err != nil && n.mayBeConfigured(), nil
	}
	lines, err := os.ReadFile(file)
	return slices.ContainsFunc(journal.Decode(lines), func(e journal.Event) bool { return wants(setting, e) }), err
}

func wants(setting cell.Notify, e journal.Event) bool {
	switch {
	case setting.Run == nil:
		return false
	case setting.Events == nil:
		return e.NeedsPerson()
	}
	return slices.Contains(setting.Events, e.Kind)
}
