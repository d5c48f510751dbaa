//go:build unix

// Command login takes its stdin as its controlling terminal, and runs a command there:
// login STATUS PROGRAM ARG... It writes its pid to STATUS.pid, and the exit code to STATUS.
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"

	"golang.org/x/sys/unix"
)

func main() {
	if _, err := unix.Setsid(); err != nil {
		log.Fatal(err)
	}
	if err := unix.IoctlSetInt(0, unix.TIOCSCTTY, 0); err != nil {
		log.Fatal(err)
	}
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, unix.SIGQUIT) // a shell's background job starts with these ignored
	write := func(path string, n int) {
		if err := os.WriteFile(path, fmt.Appendln(nil, n), 0o600); err != nil {
			log.Fatal(err)
		}
	}
	write(os.Args[1]+".pid", os.Getpid())
	cmd := exec.Command(os.Args[2], os.Args[3:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		log.Print(err)
	}
	fmt.Print("\x1b]0;logout\a")
	write(os.Args[1], cmd.ProcessState.ExitCode())
}
