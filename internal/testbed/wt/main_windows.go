// Command wt stands in for Windows Terminal. Like the real one it returns at once, splits its
// command at any ";" that has no "\" before it, does not escape quotes, and expands %VARIABLES%.
// It logs its arguments beside itself, and fails if a file there says that it is broken.
package main

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

func main() {
	self, _ := os.Executable()
	log, _ := os.OpenFile(self+".log", os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	_, _ = log.WriteString(strings.Join(os.Args[1:], " ") + "\n")
	if _, err := os.Stat(self + ".broken"); err == nil {
		os.Exit(1)
	}
	args := os.Args[slices.Index(os.Args, "new-tab")+1:]
	var line []string
	for _, arg := range args {
		const escaped = "\x00"
		arg, _, split := strings.Cut(strings.ReplaceAll(arg, `\;`, escaped), ";")
		if arg = strings.ReplaceAll(arg, escaped, ";"); strings.Contains(arg, " ") {
			arg = `"` + arg + `"`
		}
		line = append(line, arg)
		if split {
			break // the rest would be another of wt's commands
		}
	}
	expanded, _ := registry.ExpandString(strings.Join(line, " "))
	words, _ := windows.DecomposeCommandLine(expanded)
	tab := exec.Command(words[0])
	tab.SysProcAttr = &syscall.SysProcAttr{CmdLine: expanded, CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP}
	tab.Env, tab.Dir = append(os.Environ(), "WT_SESSION=tab"), `C:\`
	_ = tab.Start() // the real one says nothing of the tab either
}
