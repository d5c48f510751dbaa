package ops

import (
	"context"
	"errors"
	"runtime"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/durable"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/launch"
	"github.com/spawn/spawn/internal/notes"
	"github.com/spawn/spawn/internal/paths"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/state"
	"github.com/spawn/spawn/internal/systemd"
	"github.com/spawn/spawn/membrane"
)

// ServiceRequest names a cell, or an agent launched before, that a supervisor runs.
type ServiceRequest struct {
	Host string
	Name string
}

// UnitFile is a file that Install writes.
type UnitFile struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

// Units returns the template and the instance's drop-in, and changes nothing. They hold no secret.
func (o *Ops) Units(ctx context.Context, c caller.Caller, req ServiceRequest) ([]UnitFile, error) {
	if elsewhere(c, req.Host) {
		return forward[[]UnitFile](ctx, o, c, req.Host, unitsVerb, req)
	}
	if err := o.checkService(req.Name); err != nil {
		return nil, err
	}
	if _, err := o.store.Load(req.Name); err != nil && cell.Named(o.paths, req.Name) == "" {
		return nil, fault.New(fault.NoSuchAgent, "there is no cell or agent named %s; `spawn init %[1]s` writes a cell", req.Name)
	}
	template, err := systemd.Template(c.Self)
	if err != nil {
		return nil, err
	}
	// A unit has none of these, and with another TMUX_TMPDIR it would be on another server.
	env := []string{"PATH=" + c.Env.Get("PATH"), "XDG_CONFIG_HOME=" + o.paths.ConfigHome, paths.StateVar + "=" + o.paths.State}
	for _, variable := range []string{"TMUX_TMPDIR", "LANG"} {
		if value := c.Env.Get(variable); value != "" {
			env = append(env, variable+"="+value)
		}
	}
	dropIn, err := systemd.DropIn(env, o.paths.Config("env", req.Name+".env"))
	if err != nil {
		return nil, err
	}
	files := serviceManager(c).Files(ctx, o.paths, req.Name)
	return []UnitFile{{files.Template, template}, {files.DropIn, dropIn}}, nil
}

func (o *Ops) checkService(name string) error {
	switch err := cell.CheckName(name); {
	case runtime.GOOS != "linux":
		return errors.New("units are systemd's, which only Linux has; `spawn service run NAME` works under any other supervisor")
	case err != nil:
		return fault.Invalid(err)
	case o.paths.ConfigHome == "":
		return fault.New(fault.Usage, "there is no config folder for the unit: set HOME")
	}
	return nil
}

// Installed is a unit that is running its agent.
type Installed struct {
	Unit  string       `json:"unit"`
	Agent agent.Status `json:"agent"`
}

// Install writes the units, then enables and starts the instance.
func (o *Ops) Install(ctx context.Context, c caller.Caller, req ServiceRequest) (Installed, error) {
	if elsewhere(c, req.Host) {
		return forward[Installed](ctx, o, c, req.Host, installVerb, req)
	}
	manager, unit := serviceManager(c), systemd.Unit(req.Name)
	files, err := o.Units(ctx, c, req)
	if err != nil {
		return Installed{}, err
	}
	if _, err := manager.Ctl(ctx, "show", "--property=Version"); err != nil {
		return Installed{}, err
	}
	if err := o.checkUnattended(ctx, c, req.Name); err != nil {
		return Installed{}, err
	}
	for _, file := range files {
		if systemd.Edited(file.Path) {
			notes.Tellf(ctx, "kept %s, which has been edited; remove it to get spawn's own", file.Path)
		} else if err := durable.Write(file.Path, []byte(file.Content)); err != nil {
			return Installed{}, err
		}
	}
	if _, err := manager.Ctl(ctx, "enable", unit); err != nil { // which also reloads the manager
		return Installed{}, err
	}
	if !systemd.Lingers() {
		notes.Tellf(ctx, "linger is off, so %s stops when you log out, and does not start at boot; `loginctl enable-linger` turns it on", req.Name)
	}
	status, err := o.startUnit(ctx, c, req.Name, unit)
	if fault.Is(err, fault.Dialog) {
		notes.Tell(ctx, unit+" is installed and running")
	}
	return Installed{Unit: unit, Agent: status}, err
}

// checkUnattended returns the error that the unit's launch would meet, with nobody there to allow it.
func (o *Ops) checkUnattended(ctx context.Context, c caller.Caller, name string) error {
	c.Terminal = caller.Terminal{}
	l := o.newLauncher(c, o.identify(ctx, c), commandLine{"restart", name}, false)
	_, _, err := l.review(ctx, launch.Request{Kind: launch.Service, Name: name})
	return err
}

func (o *Ops) startUnit(ctx context.Context, c caller.Caller, name, unit string) (agent.Status, error) {
	if err := serviceManager(c).Start(ctx, unit); err != nil {
		return agent.Status{}, err
	}
	look, err := o.looker(c).Refresh(ctx, name, state.Options{})
	if err != nil {
		return agent.Status{}, err
	}
	if look.State == membrane.Blocked {
		err = look.AtDialog()
	}
	return look.Status, err
}

// Uninstalled is a unit that is no more.
type Uninstalled struct {
	Unit string `json:"unit"`
}

// Uninstall stops and disables the instance, and removes what Install wrote.
func (o *Ops) Uninstall(ctx context.Context, c caller.Caller, req ServiceRequest) (Uninstalled, error) {
	if elsewhere(c, req.Host) {
		return forward[Uninstalled](ctx, o, c, req.Host, uninstallVerb, req)
	}
	if err := o.checkService(req.Name); err != nil {
		return Uninstalled{}, err
	}
	manager, unit := serviceManager(c), systemd.Unit(req.Name)
	files := manager.Files(ctx, o.paths, req.Name)
	if enabled, _ := manager.Ctl(ctx, "is-enabled", unit); enabled != "enabled" && !files.Installed() {
		return Uninstalled{}, fault.New(fault.NoSuchAgent, "%s is not installed", unit)
	}
	if _, err := manager.Ctl(ctx, "disable", "--now", unit); err != nil {
		return Uninstalled{}, err
	}
	_, _ = manager.Ctl(ctx, "reset-failed", unit) // it fails for a unit that has not
	kept, err := files.Remove()
	for _, path := range kept {
		notes.Tellf(ctx, "kept %s, which has been edited", path)
	}
	_, reloadErr := manager.Ctl(ctx, "daemon-reload")
	return Uninstalled{Unit: unit}, errors.Join(err, reloadErr, o.assignUnit(ctx, req.Name, ""))
}

// assignUnit puts on record which unit runs an agent, if it has a record.
func (o *Ops) assignUnit(ctx context.Context, name, unit string) error {
	if !o.store.Has(name) {
		return nil
	}
	return o.store.Update(ctx, name, func(r *record.Record) error {
		r.Unit = unit
		return nil
	})
}

// hasUnit reports whether systemd would start an agent again.
func (o *Ops) hasUnit(ctx context.Context, c caller.Caller, r *record.Record) bool {
	return serviceManager(c).Files(ctx, o.paths, r.Name).Installed() || serviceManager(c).Busy(ctx, r.Unit)
}

// runByUnit reports whether a verb must work through an agent's unit, and not against it.
func (o *Ops) runByUnit(ctx context.Context, c caller.Caller, r *record.Record) bool {
	return r.Unit != "" && o.hasUnit(ctx, c, r)
}
