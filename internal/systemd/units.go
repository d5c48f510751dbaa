package systemd

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Permanent are the exit codes of a launch that can never work, after which a unit does not restart.
var Permanent = []int{2, 4, 5, 127}

const template = `[Unit]
Description=spawn agent %%i
Documentation=https://github.com/spawn/spawn/blob/main/docs/systemd.md
# spawn backs off by itself, and keeps trying.
StartLimitIntervalSec=0

[Service]
Type=notify
ExecStart=:%s service run %%i
Environment=` + UnitVar + `=%%n
Restart=on-failure
RestartSec=1
RestartPreventExitStatus=%s
KillMode=mixed
TimeoutStartSec=180
TimeoutStopSec=30

[Install]
WantedBy=default.target
`

// Template returns spawn@.service for the binary at this path.
func Template(binary string) (string, error) {
	if strings.ContainsFunc(binary, func(r rune) bool { return r < ' ' || strings.ContainsRune(`"'\`+"\x7f", r) }) {
		return "", fmt.Errorf("systemd cannot run a program whose path has quotes, backslashes or control characters: move %q", binary)
	}
	return sign(fmt.Sprintf(template, quote(binary), strings.Trim(fmt.Sprint(Permanent), "[]"))), nil
}

// DropIn returns an instance's own settings: NAME=value entries, and a file that may hold its keys.
func DropIn(env []string, keysFile string) (string, error) {
	if strings.ContainsAny(keysFile, "\r\n") {
		return "", fmt.Errorf("a unit cannot name a file whose path has a line break: %q", keysFile)
	}
	body := "[Service]\n"
	for _, entry := range env {
		body += "Environment=" + quote(entry) + "\n"
	}
	// This key takes a bare glob.
	literal := strings.NewReplacer("%", "%%", `\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)
	return sign(body + "EnvironmentFile=-" + literal.Replace(keysFile) + "\n"), nil
}

// quote follows systemd.syntax(7), whose escapes are C's, and keeps "%" from being a specifier.
func quote(s string) string { return strings.ReplaceAll(strconv.Quote(s), "%", "%%") }

const signature = "# Written by spawn, which replaces or removes this file only while it is unedited: "

func sign(body string) string {
	return fmt.Sprintf("%s%.8x\n%s", signature, sha256.Sum256([]byte(body)), body)
}

// Edited reports whether a file exists and is not as spawn wrote it.
func Edited(path string) bool {
	data, err := os.ReadFile(path)
	_, body, _ := strings.Cut(string(data), "\n")
	return !errors.Is(err, fs.ErrNotExist) && string(data) != sign(body)
}

// Files are where an instance's units go.
type Files struct{ Template, DropIn string }

// Installed reports whether the instance has its drop-in.
func (f Files) Installed() bool {
	_, err := os.Stat(f.DropIn)
	return err == nil
}

// Remove deletes the instance's drop-in, and the template with the last instance. It returns what it kept as edited.
func (f Files) Remove() (kept []string, err error) {
	remove := func(path string) {
		if Edited(path) {
			kept = append(kept, path)
		} else if failed := os.Remove(path); !errors.Is(failed, fs.ErrNotExist) {
			err = errors.Join(err, failed)
		}
	}
	remove(f.DropIn)
	_ = os.Remove(filepath.Dir(f.DropIn)) // unless the user has drop-ins of their own in it
	units := os.DirFS(filepath.Dir(f.Template))
	dropIns, _ := fs.Glob(units, Unit("?*")+".d")
	enabled, _ := fs.Glob(units, "*.wants/"+Unit("?*"))
	if len(dropIns)+len(enabled) == 0 {
		remove(f.Template)
	}
	return kept, err
}
