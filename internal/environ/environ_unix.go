//go:build unix

package environ

var basics = []string{
	"HOME", "PATH", "SHELL", "USER", "LOGNAME", "TMPDIR", "TMUX_TMPDIR", "TERM", "TERMINFO", "TERMINFO_DIRS",
	"LANG", "LANGUAGE", "LC_*", "TZ", "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS", "XDG_*",
}

// fold returns the form in which this system compares the names of variables.
func fold(name string) string { return name }
