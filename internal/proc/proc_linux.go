package proc

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

var boot = sync.OnceValues(func() (string, error) {
	id, err := readHead("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(id), err
})

func get(pid int) (Info, error) {
	stat, err := readHead("/proc/" + strconv.Itoa(pid) + "/stat")
	if errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ESRCH) {
		return Info{}, errGone
	} else if err != nil {
		return Info{}, err
	}
	info, alive := parseStat(pid, stat)
	if !alive {
		return Info{}, errGone
	}
	info.Boot, _ = boot() // Observe reports that error
	return info, nil
}

// readHead returns the first kilobyte of a file in /proc. An os.File would
// cost five more calls, for each agent in a list and each ancestor of a caller.
func readHead(path string) (string, error) {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return "", err
	}
	var buffer [1024]byte
	n, err := syscall.Read(fd, buffer[:])
	_ = syscall.Close(fd)
	return string(buffer[:max(n, 0)]), err
}

// parseStat reads the fields of proc_pid_stat(5). The name may hold anything, brackets too.
func parseStat(pid int, stat string) (Info, bool) {
	const state, parent, session, start = 0, 1, 3, 19
	open, shut := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')')
	fields := strings.Fields(stat[shut+1:])
	if open < 0 || len(fields) <= start || fields[state] == "Z" || fields[state] == "X" {
		return Info{}, false
	}
	info := Info{ID: ID{PID: pid}, Name: stat[open+1 : shut], Suspended: fields[state] == "T"}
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
	line, _ := readHead("/proc/" + strconv.Itoa(i.PID) + "/cmdline")
	return strings.Split(line, "\x00")
}

func (i Info) hasEnv(entries []string) bool {
	data, _ := os.ReadFile("/proc/" + strconv.Itoa(i.PID) + "/environ")
	env := strings.Split(string(data), "\x00")
	return len(entries) > 0 && !slices.ContainsFunc(entries, func(entry string) bool { return !slices.Contains(env, entry) })
}
