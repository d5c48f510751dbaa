package lifecycle

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/launch"
	"github.com/spawn/spawn/internal/paths"
	"github.com/spawn/spawn/internal/systemd"
)

// UnitFile is a file that Install writes.
type UnitFile struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

// files goes by the manager's own config folder, since this shell's XDG_CONFIG_HOME may not be its.
func (m Manager) files(name string) systemd.Files {
	home := m.Paths.ConfigHome
	if standard := filepath.Join(m.Paths.Home, ".config"); home != standard {
		if searched, err := systemd.Ctl("show", "--value", "--property=UnitPath"); err == nil && !strings.Contains(searched, home) {
			home = standard
		}
	}
	return systemd.FilesFor(home, name)
}

// Units returns the template and the instance's drop-in. They hold no secret.
func (m Manager) Units(name string) ([]UnitFile, error) {
	if err := m.checkService(name); err != nil {
		return nil, err
	}
	if _, err := m.Store.Load(name); err != nil && cell.Named(m.Paths, name) == "" {
		return nil, fault.New(fault.NoSuchAgent, "there is no cell or agent named %s; `spawn init %[1]s` writes a cell", name)
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	template, err := systemd.Template(self)
	if err != nil {
		return nil, err
	}
	// A unit has none of these, and with another TMUX_TMPDIR it would be on another server.
	env := []string{"PATH=" + os.Getenv("PATH"), "XDG_CONFIG_HOME=" + m.Paths.ConfigHome, paths.StateVar + "=" + m.Paths.State}
	for _, variable := range []string{"TMUX_TMPDIR", "LANG"} {
		if value := os.Getenv(variable); value != "" {
			env = append(env, variable+"="+value)
		}
	}
	dropIn, err := systemd.DropIn(env, m.KeysFile(name))
	files := m.files(name)
	return []UnitFile{{files.Template, template}, {files.DropIn, dropIn}}, err
}

// KeysFile is the instance's optional EnvironmentFile.
func (m Manager) KeysFile(name string) string { return m.Paths.Config("env", name+".env") }

func (m Manager) checkService(name string) error {
	switch err := cell.CheckName(name); {
	case runtime.GOOS != "linux":
		return errors.New("units are systemd's, which only Linux has; `spawn service run NAME` works under any other supervisor")
	case err != nil:
		return fault.New(fault.Usage, "%v", err)
	case m.Paths.ConfigHome == "":
		return fault.New(fault.Usage, "there is no config folder for the unit: set HOME")
	}
	return nil
}

// Install writes the units, then enables and starts the instance.
func (m Manager) Install(name string) (agent.Status, error) {
	units, err := m.Units(name)
	if err != nil {
		return agent.Status{}, err
	}
	if _, err := systemd.Ctl("show", "--property=Version"); err != nil {
		return agent.Status{}, err
	}
	if err := m.CheckUnattended(launch.Order{Name: name, Again: true, Service: true, Command: []string{"restart", name}}); err != nil {
		return agent.Status{}, err
	}
	for _, unit := range units {
		if kept, err := systemd.Write(unit.Path, unit.Content); err != nil {
			return agent.Status{}, err
		} else if kept {
			m.Note(fmt.Sprintf("kept %s, which has been edited; remove it to get spawn's own", unit.Path))
		}
	}
	unit := systemd.Unit(name)
	if _, err := systemd.Ctl("enable", unit); err != nil { // which also reloads the manager
		return agent.Status{}, err
	}
	if !systemd.Lingers() {
		m.Note("linger is off, so " + name + " stops when you log out, and does not start at boot; `loginctl enable-linger` turns it on")
	}
	return m.startUnit(name, unit)
}

// Uninstall stops and disables the instance, and removes what Install wrote.
func (m Manager) Uninstall(name string) error {
	if err := m.checkService(name); err != nil {
		return err
	}
	unit, files := systemd.Unit(name), m.files(name)
	if state, _ := systemd.Ctl("is-enabled", unit); state != "enabled" && !files.Installed() {
		return fault.New(fault.NoSuchAgent, "%s is not installed", unit)
	}
	if _, err := systemd.Ctl("disable", "--now", unit); err != nil {
		return err
	}
	_, _ = systemd.Ctl("reset-failed", unit) // it fails for a unit that has not
	kept, err := files.Remove()
	for _, path := range kept {
		m.Note(fmt.Sprintf("kept %s, which has been edited", path))
	}
	_, reloadErr := systemd.Ctl("daemon-reload")
	return errors.Join(err, reloadErr, m.assign(name, ""))
}
