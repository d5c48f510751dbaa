package proc

// table is one scan of the system's processes. Arguments and environments cost more, and are read when they are needed.
type table struct {
	self     int // this process's pid
	byPID    map[int]Info
	children map[int][]Info // by the parent's pid
	sessions map[int][]Info // by the leader's pid
	args     func(Info) []string
	environ  func(Info) environment
	masters  []Info // of ssh connections
}

func newTable(processes []Info, self int, args func(Info) []string, environ func(Info) environment) *table {
	t := &table{
		self: self, args: args, environ: environ,
		byPID: make(map[int]Info, len(processes)), children: map[int][]Info{}, sessions: map[int][]Info{},
	}
	for _, p := range processes {
		t.byPID[p.PID] = p
		if Program(p.Name) == "ssh" && isControlMaster(args(p)) {
			t.masters = append(t.masters, p)
		}
		t.sessions[p.Session] = append(t.sessions[p.Session], p)
	}
	for _, p := range processes {
		if parent, ok := t.parent(p); ok {
			t.children[parent.PID] = append(t.children[parent.PID], p)
		}
	}
	return t
}

func (t *table) find(id ID) (Info, bool) {
	p, ok := t.byPID[id.PID]
	return p, ok && p.Is(id)
}

func (t *table) parent(child Info) (Info, bool) {
	p, ok := t.byPID[child.Parent]
	return p, ok && p.isParentOf(child)
}

// lineage returns a process and then its ancestors, nearest first.
func (t *table) lineage(pid int) []Info {
	var lineage []Info
	// A scan takes time, in which reused pids could make a loop.
	for p, ok := t.byPID[pid]; ok && len(lineage) < len(t.byPID); p, ok = t.parent(p) {
		lineage = append(lineage, p)
	}
	return lineage
}

// readOnce returns read with a memory of its answers.
func readOnce[T any](read func(Info) T) func(Info) T {
	known := map[ID]T{}
	return func(p Info) T {
		value, ok := known[p.ID]
		if !ok {
			value = read(p)
			known[p.ID] = value
		}
		return value
	}
}
