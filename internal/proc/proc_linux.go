package proc

import (
	"errors"
	"os"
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
		return Info{}, whyUnlisted(pid)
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

func all() ([]Info, error) {
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, err
	}
	infos := make([]Info, 0, len(entries))
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		switch info, err := get(pid); {
		case err == nil:
			infos = append(infos, info)
		case !errors.Is(err, errGone) && !errors.Is(err, os.ErrPermission): // hidepid denies other users'
			return nil, err
		}
	}
	return infos, nil
}

// startedBeforeBoot cannot be told, since a start time here counts from the boot.
func (ID) startedBeforeBoot() bool { return false }

// args returns the first of the arguments.
func (i Info) args() []string {
	line, _ := readHead("/proc/" + strconv.Itoa(i.PID) + "/cmdline")
	return strings.Split(line, "\x00")
}

func (i Info) environ() environment {
	data, _ := os.ReadFile("/proc/" + strconv.Itoa(i.PID) + "/environ") // another user's is not shown
	return strings.Split(string(data), "\x00")
}
