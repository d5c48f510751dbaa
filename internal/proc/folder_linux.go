package proc

import (
	"os"
	"strconv"
)

// WorkingIn returns the processes that can be seen to work in a folder for which wanted is true.
func WorkingIn(wanted func(dir string) bool) (found []Info) {
	processes, _ := all() // what cannot be listed cannot be seen
	for _, p := range processes {
		dir, err := os.Readlink("/proc/" + strconv.Itoa(p.PID) + "/cwd")
		if err == nil && wanted(dir) {
			found = append(found, p)
		}
	}
	return found
}
