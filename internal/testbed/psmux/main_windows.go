// Command psmux stands in for psmux 3.4.0, with the ways in which that is not tmux:
//
//   - Each session has its own server, registered in $PSMUX_DATA_DIR, and every first pane is %1.
//   - A call is one command, and a target is a session's bare name.
//   - A stale registration makes new-session exit 0 having made nothing, and so does a first kill-session.
//   - attach-session inside a pane refuses, and exits 0.
//   - send-paste takes base64. A title needs allow-set-title.
//   - With PSMUX_BARE_ENV=1, a pane loses most variables, PSMUX_DATA_DIR among them.
//
// A pane here is a process on pipes, and its screen is all that it printed since it last cleared it.
package main

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/windows"

	"github.com/spawn/spawn/internal/proc"
)

// session is the stem of its files' paths.
type session string

var data = cmp.Or(os.Getenv("PSMUX_DATA_DIR"), filepath.Join(os.Getenv("USERPROFILE"), ".psmux"))

func main() {
	args := os.Args[1:]
	value := func(flag string) string { return append(args, "", "")[max(slices.Index(args, flag), 0)+1] }
	_ = os.MkdirAll(data, 0o700)
	target := session(filepath.Join(data, value("-t")))
	server, pane, live := target.registration()
	switch verb := args[0]; {
	case verb == "-V":
		fmt.Println("psmux 3.4.0")
	case verb == "serve":
		session(filepath.Join(data, args[1])).serve(args[1], args[2:])
	case slices.Contains(args, ";"):
		fail("unknown command: ;")
	case verb == "new-session":
		session(filepath.Join(data, value("-s"))).create(value("-s"), args[slices.Index(args, "--")+1:])
	case verb == "attach-session" && os.Getenv("TMUX") != "":
		fmt.Println("sessions should be nested with care")
	case !live:
		fail("no server running on session " + value("-t"))
	case verb == "list-panes":
		fmt.Print(strings.NewReplacer("#{pane_id}", "%1", "#{pane_pid}", strconv.Itoa(pane), "#{pid}", strconv.Itoa(server),
			"#{window_active}", "1", "#{pane_active}", "1", "#{session_attached}", "0", "#{pane_dead_status}", "0",
			"#{pane_title}", target.title()).Replace(value("-F")) + "\r\n")
	case verb == "capture-pane":
		screens := strings.Split(target.read(".out"), "\x1b[H\x1b[2J")
		fmt.Println(regexp.MustCompile("\x1b]2;.*?\a").ReplaceAllString(screens[len(screens)-1], ""))
	case verb == "send-paste":
		text, _ := base64.StdEncoding.DecodeString(args[len(args)-1])
		target.append(".in", "\x1b[200~"+string(text)+"\x1b[201~")
	case verb == "send-keys":
		target.append(".in", strings.ReplaceAll(strings.Join(args[3:], ""), "Enter", "\r"))
	case verb == "kill-session" && target.read(".asked") == "":
		target.append(".asked", "once")
	case verb == "kill-session":
		if process, err := os.FindProcess(pane); err == nil {
			_ = process.Kill()
		}
	case verb == "set-option", verb == "attach-session", verb == "switch-client":
		target.append(".log", strings.Join(args, " ")+"\n")
	default:
		fail("unknown command: " + verb)
	}
}

func fail(message string) {
	fmt.Fprintln(os.Stderr, "psmux:", message)
	os.Exit(1)
}

func (s session) read(suffix string) string {
	text, _ := os.ReadFile(string(s) + suffix)
	return string(text)
}

func (s session) append(suffix, text string) {
	file, _ := os.OpenFile(string(s)+suffix, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	_, _ = file.WriteString(text)
	_ = file.Close()
}

func (s session) title() string {
	titles := strings.Split(s.read(".out"), "\x1b]2;")
	if len(titles) == 1 || !strings.Contains(s.read(".log"), "allow-set-title on") {
		return ""
	}
	title, _, _ := strings.Cut(titles[len(titles)-1], "\a")
	return title
}

func (s session) registration() (server, pane int, live bool) {
	_, _ = fmt.Sscan(s.read(".port"), &server, &pane)
	_, live = proc.Get(server)
	return server, pane, live
}

func (s session) create(name string, command []string) {
	if _, _, live := s.registration(); live {
		fail("duplicate session: " + name)
	}
	if os.Remove(string(s)+".port") == nil {
		return
	}
	for _, suffix := range []string{".in", ".out", ".log", ".asked"} {
		_ = os.Remove(string(s) + suffix)
	}
	self, _ := os.Executable()
	server := exec.Command(self, append([]string{"serve", name}, command...)...)
	server.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS}
	if err := server.Start(); err != nil {
		fail(err.Error())
	}
	for deadline := time.Now().Add(10 * time.Second); s.read(".port") == "" && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
}

func (s session) serve(name string, command []string) {
	pane := exec.Command(command[0], command[1:]...)
	pane.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		variable, _, _ := strings.Cut(strings.ToUpper(entry), "=")
		return os.Getenv("PSMUX_BARE_ENV") == "1" && !slices.Contains([]string{"PATH", "SYSTEMROOT", "TEMP", "COMSPEC"}, variable)
	})
	pane.Env = append(pane.Env, "TMUX=/tmp/psmux-1/default,1,0", "TMUX_PANE=%1", "PSMUX_SESSION="+name, "FROM_REGISTRY=stale")
	out, _ := os.Create(string(s) + ".out")
	in, _ := pane.StdinPipe()
	pane.Stdout, pane.Stderr = out, out
	pane.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS}
	if pane.Start() != nil {
		return
	}
	s.append(".port", fmt.Sprintln(os.Getpid(), pane.Process.Pid))
	go func() {
		for sent := 0; ; time.Sleep(10 * time.Millisecond) {
			typed := s.read(".in")
			if len(typed) > sent {
				n, _ := in.Write([]byte(typed[sent:]))
				sent += n
			}
		}
	}()
	_ = pane.Wait()
	_ = os.Remove(string(s) + ".port")
}
