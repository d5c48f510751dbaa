package launch

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/membrane"
)

// Init writes a new cell with these settings, and always with a provider and an auth.
func (l *Launcher) Init(name string, s cell.Settings) (path string, err error) {
	config, err := cell.LoadConfig(l.Paths)
	if err != nil {
		return "", err
	}
	if s = s.Or(cell.Settings{Provider: config.Provider, Auth: config.Auth}); s.Provider == "" {
		// A cell can be written before its CLI is installed.
		if s.Provider, err = l.Providers.Default(); fault.Is(err, fault.NotInstalled) {
			s.Provider = l.Providers.Names()[0]
		}
	}
	p, err := l.Providers.Get(s.Provider)
	if err != nil {
		return "", err
	}
	if _, err := p.Plan(membrane.Request{Model: s.Model, Mode: s.Mode, Args: s.Args}); err != nil {
		return "", asUsage(err)
	}
	if err := checkDir(cmp.Or(s.Dir, ".")); err != nil {
		return "", err
	}
	var present []string
	if s.Auth == "" {
		s.Auth, present = cell.Subscription, (&environment{entries: os.Environ()}).names(p.Spec.Billing)
	}
	if path, err = cell.Create(l.Paths, name, s); err == nil && len(present) > 0 {
		l.Note(fmt.Sprintf("the cell says `auth: subscription`, which withholds %s; change it to inherit to use that", strings.Join(present, ", ")))
	}
	return path, err
}
