package proc

import (
	"errors"
	"time"
)

// errGone is the system's word that no live process has a pid. Any other error shows nothing.
var errGone = errors.New("no such process")

// Namespace tells one set of pids and start times from another on the same machine. It is 0 where that is not known.
type Namespace uint64

// Presence is what this process can see of another. If it is not alive and nothing hides it, it is gone.
type Presence struct {
	Alive     bool
	Suspended bool
	Age       time.Duration // by a clock that nobody sets, if it is alive and the system has one

	OtherBoot      bool   // it began before this machine last did, or on another machine
	OtherNamespace bool   // its pid means nothing here, as in a sandbox or a container
	Hidden         string // why the system would not say, if it would not
}

// Observe looks for the process, which began in that namespace.
func (id ID) Observe(began Namespace) Presence {
	current, err := boot()
	switch {
	case err != nil:
		return Presence{Hidden: "the system does not show which boot this is (" + err.Error() + ")"}
	case id.ofOtherBoot(current):
		return Presence{OtherBoot: true}
	case !inNamespace(id, began):
		return Presence{OtherNamespace: true}
	}
	switch info, err := get(id.PID); {
	case errors.Is(err, errGone), err == nil && !info.Is(id):
		return Presence{}
	case err != nil:
		return Presence{Hidden: "the system does not show its process (" + err.Error() + ")"}
	default:
		return Presence{Alive: true, Suspended: info.Suspended, Age: info.age()}
	}
}

// Get returns the process that has this pid now, if one can be seen.
func Get(pid int) (Info, bool) {
	info, err := get(pid)
	return info, err == nil
}
