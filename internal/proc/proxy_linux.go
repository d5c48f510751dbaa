package proc

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// isProxyOf reports whether the process is an ssh master's ProxyCommand or ProxyJump. That is not the master's
// child, since the master forked after starting it. But the master writes its stdin, and reads a pipe that it writes.
func (i Info) isProxyOf(master Info) bool {
	stdin, _ := os.Readlink(filepath.Join(i.fdDir(), "0"))
	if !strings.HasPrefix(stdin, "pipe:") {
		return false
	}
	masterReads, masterWrites := master.pipes()
	if !slices.Contains(masterWrites, stdin) {
		return false
	}
	_, writes := i.pipes() // `ssh -W` moves its stdout to another number
	return slices.ContainsFunc(writes, func(pipe string) bool { return slices.Contains(masterReads, pipe) })
}

// pipes returns those that the process has open, by the end that it holds.
func (i Info) pipes() (reads, writes []string) {
	const writable = 0o200 // the mode of a link in fd/ is how the file was opened
	entries, _ := os.ReadDir(i.fdDir())
	for _, entry := range entries {
		target, _ := os.Readlink(filepath.Join(i.fdDir(), entry.Name()))
		link, err := entry.Info()
		switch {
		case err != nil || !strings.HasPrefix(target, "pipe:"):
		case link.Mode()&writable != 0:
			writes = append(writes, target)
		default:
			reads = append(reads, target)
		}
	}
	return reads, writes
}

func (i Info) fdDir() string { return "/proc/" + strconv.Itoa(i.PID) + "/fd" }
