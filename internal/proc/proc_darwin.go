package proc

import (
	"errors"
	"sync"

	"golang.org/x/sys/unix"
)

var boot = sync.OnceValues(func() (string, error) { return unix.Sysctl("kern.bootsessionuuid") })

func get(pid int) (Info, error) {
	process, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if errors.Is(err, unix.EIO) || pid <= 0 { // x/sys's word for an empty answer
		return Info{}, whyUnlisted(pid)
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

func all() ([]Info, error) {
	processes, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	var infos []Info
	for i := range processes {
		if info, ok := describe(&processes[i]); ok {
			infos = append(infos, info)
		}
	}
	return infos, err
}

func (id ID) startedBeforeBoot() bool {
	booted, err := unix.SysctlTimeval("kern.boottime")
	return err == nil && id.Start < uint64(booted.Nano())
}

func (i Info) args() []string {
	args, _ := i.procArgs()
	return args
}

func (i Info) environ() environment {
	_, env := i.procArgs()
	return env
}

func (i Info) procArgs() ([]string, environment) {
	data, _ := unix.SysctlRaw("kern.procargs2", i.PID) // another user's are not shown
	return parseProcArgs(data)
}
