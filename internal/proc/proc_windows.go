package proc

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// boot is empty, since a start time here is a date, and tells boots apart by itself.
func boot() (string, error) { return "", nil }

func get(pid int) (Info, error) {
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION|windows.SYNCHRONIZE, false, uint32(pid))
	if err != nil {
		return Info{}, errGone // one that this user may not open is not an agent of theirs
	}
	defer func() { _ = windows.CloseHandle(process) }()
	var created, unused windows.Filetime
	if event, _ := windows.WaitForSingleObject(process, 0); event == windows.WAIT_OBJECT_0 ||
		windows.GetProcessTimes(process, &created, &unused, &unused, &unused) != nil {
		return Info{}, errGone
	}
	var basic windows.PROCESS_BASIC_INFORMATION
	_ = windows.NtQueryInformationProcess(process, windows.ProcessBasicInformation, unsafe.Pointer(&basic), uint32(unsafe.Sizeof(basic)), nil)
	var image [1024]uint16
	size := uint32(len(image))
	_ = windows.QueryFullProcessImageName(process, 0, &image[0], &size)
	return Info{
		ID:     ID{PID: pid, Start: uint64(created.Nanoseconds())},
		Parent: int(basic.InheritedFromUniqueProcessId),
		Name:   windows.UTF16ToString(image[:]),
	}, nil
}

func all() ([]Info, error) {
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = windows.CloseHandle(snapshot) }()
	var infos []Info
	entry := windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
	for err = windows.Process32First(snapshot, &entry); err == nil; err = windows.Process32Next(snapshot, &entry) {
		if info, ok := Get(int(entry.ProcessID)); ok {
			infos = append(infos, info)
		}
	}
	return infos, nil
}

func (ID) startedBeforeBoot() bool { return false }

func (Info) args() []string { return nil }

func (Info) environ() environment { return nil }

// ask kills: a process on another console cannot be asked.
func (id ID) ask(bool) { id.kill() }

func (id ID) kill() {
	process, err := windows.OpenProcess(windows.PROCESS_TERMINATE, false, uint32(id.PID))
	if err != nil {
		return
	}
	if id.Alive() { // the open handle keeps the pid from being reused
		_ = windows.TerminateProcess(process, 1)
	}
	_ = windows.CloseHandle(process)
}

// ReapOrphans has nothing to do here.
func ReapOrphans() {}
