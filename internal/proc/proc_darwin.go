package proc

import (
	"errors"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

var boot = sync.OnceValues(func() (string, error) { return unix.Sysctl("kern.bootsessionuuid") })

func get(pid int) (Info, error) {
	process, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if errors.Is(err, unix.EIO) || pid <= 0 { // x/sys's word for an empty answer
		return Info{}, errGone
	} else if err != nil {
		return Info{}, err
	}
	info, alive := describe(process)
	if !alive {
		return Info{}, errGone
	}
	return info, nil
}

func describe(k *unix.KinfoProc) (Info, bool) {
	const stopped, zombie = 4, 5 // SSTOP and SZOMB of sys/proc.h
	info := Info{
		ID:        ID{PID: int(k.Proc.P_pid), Start: uint64(k.Proc.P_starttime.Nano())},
		Parent:    int(k.Eproc.Ppid),
		Name:      unix.ByteSliceToString(k.Proc.P_comm[:]),
		Suspended: k.Proc.P_stat == stopped,
	}
	info.Boot, _ = boot() // Observe reports that error
	info.Session, _ = unix.Getsid(info.PID)
	return info, k.Proc.P_stat != zombie
}

func all() []Info {
	processes, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	var infos []Info
	for i := range processes {
		if info, ok := describe(&processes[i]); ok {
			infos = append(infos, info)
		}
	}
	return infos
}

// args reads a count, the executable's path and then the arguments, all padded with NULs.
func (i Info) args() []string {
	const count = 4
	data, _ := unix.SysctlRaw("kern.procargs2", i.PID)
	words := strings.FieldsFunc(string(data[min(count, len(data)):]), func(r rune) bool { return r == 0 })
	return words[min(1, len(words)):]
}

func (Info) hasEnv([]string) bool { return false }
