package proc

import "slices"

// IsClientOf reports whether the process runs the daemon's CLI, and is not the daemon itself.
func (i Info) IsClientOf(d Daemon) bool {
	return slices.Contains(i.Programs(), d.Program) && !isSharedServer(i, i.args(), []Daemon{d})
}
