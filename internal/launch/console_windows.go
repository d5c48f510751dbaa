package launch

import (
	"os"
	"os/exec"
	"strings"

	"golang.org/x/sys/windows"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/membrane"
)

// describeConsole goes by the class of the console's window, which is another under ConPTY.
// WT_SESSION would not do: other consoles inherit it, and Terminal as the default host leaves it unset.
func describeConsole(s *membrane.Situation) error {
	switch s.Relaunch = strings.ToLower(os.Getenv("SPAWN_WT")); s.Relaunch {
	case "", "never", "always":
	default:
		return fault.New(fault.Usage, "SPAWN_WT is %q; make it never or always, or unset it", s.Relaunch)
	}
	_, err := exec.LookPath("wt.exe")
	s.WindowsTerminal = err == nil
	window, _, _ := windows.NewLazySystemDLL("kernel32.dll").NewProc("GetConsoleWindow").Call()
	var class [64]uint16
	_, err = windows.GetClassName(windows.HWND(window), &class[0], int32(len(class)))
	s.LegacyConsole = err == nil && windows.UTF16ToString(class[:]) != "PseudoConsoleWindow"
	return nil
}
