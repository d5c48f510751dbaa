package proc

import (
	"slices"
	"strings"
	"testing"
)

// made is a process in a made-up table. Its start is its pid.
type made struct {
	pid, parent, session int
	name, args, env      string
}

func (m made) info() Info {
	return Info{ID: ID{PID: m.pid, Start: uint64(m.pid)}, Parent: m.parent, Session: m.session, Name: m.name}
}

func TestAFamilyIsTheAgentsOwnProcesses(t *testing.T) {
	const own, self = "NAME=a TMUX=/s,5,0 TMUX_PANE=%1", 99
	server, head := made{5, 1, 5, "tmux: server", "tmux", ""}, made{10, 5, 10, "agent", "agent", own}
	daemons := []Daemon{{Program: "acme", Args: [][]string{{"daemon", "run"}}, Markers: []string{"JOB"}}}
	for name, c := range map[string]struct {
		others []made
		want   []int
	}{
		"children and orphans": {[]made{{11, 10, 11, "sh", "sh", ""}, {12, 1, 10, "sh", "sh", ""}, {13, 1, 13, "sh", "sh", own}}, []int{11, 12, 13}},
		"an earlier run's":     {[]made{{8, 1, 8, "sh", "sh", own}}, nil},
		"another agent's":      {[]made{{11, 1, 11, "sh", "sh", "NAME=b"}}, nil},
		"another pane":         {[]made{{11, 5, 11, "sh", "sh", "NAME=a"}}, nil},
		"another tmux, its pane and that one's orphan": {
			[]made{{11, 1, 11, "tmux: server", "tmux", own}, {12, 11, 12, "sh", "sh", "NAME=a"}, {13, 1, 12, "sh", "sh", "NAME=a"}}, nil,
		},
		"detached from a pane of the same id": {[]made{{11, 1, 11, "sh", "sh", "NAME=a TMUX=/t,7,0 TMUX_PANE=%1"}, {12, 11, 11, "sh", "sh", "NAME=a"}}, nil},
		"detached from zellij":                {[]made{{11, 1, 11, "sh", "sh", own + " ZELLIJ_SESSION_NAME=z"}}, nil},
		"a daemon that is still a child":      {[]made{{11, 10, 11, "acme", "acme daemon run", own}, {12, 11, 12, "sh", "sh", own}}, nil},
		"detached from a daemon":              {[]made{{11, 1, 11, "sh", "sh", "NAME=a JOB=1"}}, nil},
		"the daemon's CLI as a client":        {[]made{{11, 10, 10, "acme", "acme daemon logs", own}}, []int{11}},
		"this process and its helper":         {[]made{{11, 10, 10, "sh", "sh", own}, {self, 11, 10, "spawn", "spawn", own}, {100, self, 10, "git", "git", own}}, []int{11}},
	} {
		var processes, carriers []Info
		byPID := map[int]made{}
		for _, m := range append(c.others, server, head, made{pid: 1, session: 1}) {
			processes, byPID[m.pid] = append(processes, m.info()), m
			if strings.HasPrefix(m.env, "NAME=a") {
				carriers = append(carriers, m.info())
			}
		}
		args := func(p Info) []string { return strings.Fields(byPID[p.PID].args) }
		environ := func(p Info) environment { return strings.Fields(byPID[p.PID].env) }
		family := Family{Head: head.info().ID, Pane: Pane{ID: "%1", PID: head.pid, ServerPID: server.pid}}
		var got []int
		for _, id := range (census{
			table: newTable(processes, self, args, environ), family: family, known: []ID{family.Head},
			daemons: func() []Daemon { return daemons },
		}).members(carriers) {
			got = append(got, id.PID)
		}
		slices.Sort(got)
		if want := append([]int{head.pid}, c.want...); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestSharedServersAreToldFromTheirClients(t *testing.T) {
	detached := func(name, args string) made { return made{7, 1, 7, name, args, ""} }
	child := func(name, args string) made { return made{7, 3, 3, name, args, ""} }
	for m, want := range map[made]bool{
		detached("tmux: server", "tmux"):                    true,
		detached("tmux: client", "tmux"):                    false,
		detached("tmux-3.2a:", "tmux"):                      true,
		detached("tmux", "tmux|new|-d"):                     true, // macOS, as are the next four
		child("tmux", "tmux|-L|x|-uD"):                      true,
		child("tmux", "tmux|-LDev|attach"):                  false,
		child("tmux", "tmux|resize-pane|-D"):                false,
		{7, 1, 3, "tmux", "tmux|wait-for|x", ""}:            false,
		detached("screen", "SCREEN|-dm"):                    true,
		child("screen", "screen|-r"):                        false,
		detached("zellij", "zellij|--server|/s"):            true,
		child("zellij", "zellij|attach"):                    false,
		detached("ssh", "ssh: /s [mux]"):                    true,
		detached("ssh", "ssh|-S|/s|-fNM|host"):              true,
		child("ssh", "ssh|-o|ControlMaster=auto|host|make"): false,
		detached("ssh", "ssh|-fN|-L|80:x:80|-lMe|host"):     false,
	} {
		if got := isSharedServer(m.info(), strings.Split(m.args, "|"), nil); got != want {
			t.Errorf("%+v: got %v", m, got)
		}
	}
}

func TestProcArgsAreSplitByTheirCount(t *testing.T) {
	const head = "\x03\x00\x00\x00/bin/x\x00\x00\x00"
	for data, want := range map[string][2][]string{
		head + "x\x00\x00A=arg\x00A=1\x00B=\x00\x00\x00": {{"x", "", "A=arg"}, {"A=1", "B="}},
		head + "a title\x00\x00\x00\x00\x00\x00A=1\x00":  {{"a title", "", ""}, {"A=1"}},
		head + "x\x00cu": {{"x", "cu"}, nil},
		"\x03":           {nil, nil},
	} {
		if args, env := parseProcArgs([]byte(data)); !slices.Equal(args, want[0]) || !slices.Equal(env, want[1]) {
			t.Errorf("%q: got %q and %q", data, args, env)
		}
	}
}
