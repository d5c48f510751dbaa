package tmuxlaunch

import (
	"os"
	"strings"
)

var programs = []string{"psmux", "pmux", "tmux"}

var basics = []string{
	"PATH", "PATHEXT", "COMSPEC", "SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "OS", "TEMP", "TMP", "HOME", "HOMEDRIVE", "HOMEPATH",
	"USERPROFILE", "USERNAME", "USERDOMAIN", "COMPUTERNAME", "APPDATA", "LOCALAPPDATA", "PROGRAMDATA", "PROGRAMFILES*",
	"PSMODULEPATH", "PROCESSOR_*", "NUMBER_OF_PROCESSORS", "LANG", "TERM", "XDG_*", "PSMUX_BARE_ENV",
}

// FoldName returns the form in which this system compares the names of variables.
func FoldName(name string) string { return strings.ToUpper(name) }

func (s Server) dialect() dialect { return psmux{s} }

func enclosingSocket() string { return os.Getenv(psmuxDataVar) }
