package proc

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

var boot = sync.OnceValue(func() string { return strings.TrimSpace(readHead("/proc/sys/kernel/random/boot_id")) })

// Get returns the process that has this pid now.
func Get(pid int) (Info, bool) { return parseStat(pid, readHead("/proc/"+strconv.Itoa(pid)+"/stat")) }

// readHead returns the first kilobyte of a file in /proc, or "". An os.File would
// cost five more calls, for each agent in a list and each ancestor of a caller.
func readHead(path string) string {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	var buffer [1024]byte
	n, _ := syscall.Read(fd, buffer[:])
	_ = syscall.Close(fd)
	return string(buffer[:max(n, 0)])
}

// parseStat reads the fields of proc_pid_stat(5). The name may hold anything, brackets too.
func parseStat(pid int, stat string) (Info, bool) {
	const state, parent, session, start = 0, 1, 3, 19
	open, shut := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')')
	fields := strings.Fields(stat[shut+1:])
	if open < 0 || len(fields) <= start || fields[state] == "Z" || fields[state] == "X" {
		return Info{}, false
	}
	info := Info{ID: ID{PID: pid, Boot: boot()}, Name: stat[open+1 : shut], Suspended: fields[state] == "T"}
	info.Parent, _ = strconv.Atoi(fields[parent])
	info.Session, _ = strconv.Atoi(fields[session])
	info.Start, _ = strconv.ParseUint(fields[start], 10, 64)
	return info, true
}

func all() []Info {
	entries, _ := os.ReadDir("/proc")
	var infos []Info
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if info, ok := Get(pid); ok {
				infos = append(infos, info)
			}
		}
	}
	return infos
}

// args returns the first of the arguments.
func (i Info) args() []string {
	return strings.Split(readHead("/proc/"+strconv.Itoa(i.PID)+"/cmdline"), "\x00")
}

func (i Info) hasEnv(entries []string) bool {
	data, _ := os.ReadFile("/proc/" + strconv.Itoa(i.PID) + "/environ")
	env := strings.Split(string(data), "\x00")
	return len(entries) > 0 && !slices.ContainsFunc(entries, func(entry string) bool { return !slices.Contains(env, entry) })
}
