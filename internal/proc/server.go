package proc

import (
	"slices"
	"strings"
)

// Daemon is a CLI's server, which all its sessions share.
type Daemon struct {
	Program string     // the CLI's name
	Args    [][]string // a process of the CLI that has all the arguments of one list is the server's
	Markers []string   // the variables that it sets for its jobs
}

// sessionMarkers are the variables by which terminal multiplexers tell a job which session it is in.
var sessionMarkers = []string{"TMUX", "TMUX_PANE", "STY", "ZELLIJ_SESSION_NAME", "ZELLIJ_PANE_ID", "ABDUCO_SOCKET", "WEZTERM_UNIX_SOCKET"}

// IsTmuxServer reports whether the process hosts sessions, which are not its starter's to end.
func (i Info) IsTmuxServer() bool { return isTmuxServer(i, i.args) }

// isTmuxServer calls args only if the name does not settle it.
func isTmuxServer(p Info, args func() []string) bool {
	program, role, titled := strings.Cut(Program(p.Name), ":")
	switch {
	case program == "psmux":
		return true
	case program != "tmux" && program != "tmate" && !strings.HasPrefix(program, "tmux-"):
		return false
	case role != "": // Linux
		return role == " server"
	case titled: // Linux, where a long name leaves no room for the role
		return p.Session == p.PID
	}
	// On macOS a server has its first client's name and arguments. It has called daemon(3), unless -D kept it in the foreground.
	detached := p.Parent == 1 && (p.Session == p.PID || p.Session == 0)
	return detached || hasFlag(args(), 'D', "cfLST")
}

// isSharedServer reports whether the process takes work from any client, whoever started it.
func isSharedServer(p Info, args []string, daemons []Daemon) bool {
	if isTmuxServer(p, func() []string { return args }) {
		return true
	}
	if len(args) == 0 {
		return false
	}
	switch name := Program(p.Name); {
	case args[0] == "SCREEN", name == "wezterm-mux-ser", name == "wezterm-mux-serv": // the system keeps 15 or 16 characters
		return true
	case name == "zellij":
		return slices.Contains(args, "--server")
	case name == "ssh":
		return isControlMaster(args)
	case name == "dtach", name == "abduco":
		return p.Session == p.PID
	}
	return slices.ContainsFunc(daemons, func(d Daemon) bool { return d.matches(p, args) })
}

// isControlMaster knows one that ControlPersist has left behind by its title, and any other by its options.
func isControlMaster(args []string) bool {
	const takeValues = "BbcDEeFIiJLlmOoPpQRSWw"
	if len(args) > 0 && strings.HasPrefix(args[0], "ssh: ") {
		return strings.Contains(args[0], " [mux]") || strings.Contains(args[0], " [stopped mux]")
	}
	options := strings.ToLower(strings.ReplaceAll(strings.Join(args, " "), "=", " "))
	onlyConnects := hasFlag(args, 'N', takeValues)
	return hasFlag(args, 'M', takeValues) || strings.Contains(options, "controlmaster yes") ||
		onlyConnects && strings.Contains(options, "controlmaster auto")
}

// hasFlag reads a command's leading options as getopt(3) does. takeValues lists the flags that take one.
func hasFlag(args []string, flag rune, takeValues string) bool {
	for i := 1; i < len(args) && strings.HasPrefix(args[i], "-") && args[i] != "--"; i++ {
		flags := args[i][1:]
		if at := strings.IndexAny(flags, takeValues); at >= 0 {
			if at == len(flags)-1 {
				i++
			}
			flags = flags[:at]
		}
		if strings.ContainsRune(flags, flag) {
			return true
		}
	}
	return false
}

// matches looks for the CLI's name in the whole path, since an installer may name the file after its version.
func (d Daemon) matches(p Info, args []string) bool {
	namesCLI := func(path string) bool { return strings.Contains(path, d.Program) }
	if !namesCLI(p.Name) && !slices.ContainsFunc(programPaths(args), namesCLI) {
		return false
	}
	words := slices.Concat(strings.Fields(args[0]), args[1:]) // a title puts several in the first
	lacks := func(arg string) bool { return !slices.Contains(words, arg) }
	return slices.ContainsFunc(d.Args, func(wanted []string) bool { return !slices.ContainsFunc(wanted, lacks) })
}
