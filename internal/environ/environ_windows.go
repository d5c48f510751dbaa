package environ

import "strings"

var basics = []string{
	"PATH", "PATHEXT", "COMSPEC", "SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "OS", "TEMP", "TMP", "HOME", "HOMEDRIVE", "HOMEPATH",
	"USERPROFILE", "USERNAME", "USERDOMAIN", "COMPUTERNAME", "APPDATA", "LOCALAPPDATA", "PROGRAMDATA", "PROGRAMFILES*",
	"PSMODULEPATH", "PROCESSOR_*", "NUMBER_OF_PROCESSORS", "LANG", "TERM", "XDG_*", "PSMUX_BARE_ENV",
}

// fold returns the form in which this system compares the names of variables.
func fold(name string) string { return strings.ToUpper(name) }
