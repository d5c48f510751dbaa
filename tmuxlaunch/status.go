package tmuxlaunch

import (
	"strconv"
	"strings"
)

// ClosedWord stands in a status file for a session that was closed while its server went on answering.
const ClosedWord = "closed"

// Status is what a pane's hooks have left in its status file.
type Status struct {
	ExitCode *int
	Closed   bool // somebody closed its session
}

// ParseStatus reads the lines of a status file that have this mark. Each is `MARK CODE`, `MARK signal SIGNAL` or `MARK closed`.
func ParseStatus(text, mark string) (status Status) {
	for line := range strings.Lines(text) {
		switch words := append(strings.Fields(line), "", "", ""); {
		case words[0] != mark || !strings.HasSuffix(line, "\n"):
		case words[1] == ClosedWord:
			status.Closed = true
		case status.ExitCode == nil:
			status.ExitCode = exitCode(words[1], words[2])
		}
	}
	return status
}

// exitCode is the status, else 128 and the signal, else nil. tmux names a signal where the C library can, as on macOS.
func exitCode(status, signal string) *int {
	if code, err := strconv.Atoi(status); err == nil {
		return &code
	}
	number, err := strconv.Atoi(signal)
	if err != nil {
		number = signalNumber("SIG" + strings.ToUpper(signal))
	}
	if number == 0 {
		return nil
	}
	return new(128 + number)
}
