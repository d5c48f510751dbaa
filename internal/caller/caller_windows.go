package caller

import (
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

func device(fs.FileInfo, error) uint64 { return 0 }

// inLegacyConsole goes by the class of the console's window, which is another under ConPTY.
// WT_SESSION would not do: other consoles inherit it, and Terminal as the default host leaves it unset.
func inLegacyConsole() bool {
	window, _, _ := windows.NewLazySystemDLL("kernel32.dll").NewProc("GetConsoleWindow").Call()
	var class [64]uint16
	_, err := windows.GetClassName(windows.HWND(window), &class[0], int32(len(class)))
	return err == nil && windows.UTF16ToString(class[:]) != "PseudoConsoleWindow"
}

// resolve allows for a path such as \src, which starts at the root of the current drive.
func resolve(here, path string) string {
	if path != "" && os.IsPathSeparator(path[0]) {
		return filepath.Join(filepath.VolumeName(here), path)
	}
	return filepath.Join(here, path)
}
