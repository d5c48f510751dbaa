package launch

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/environ"
)

// pastShim returns the program that an npm .cmd shim would run, since cmd.exe would
// read each argument again as commands. Any other batch file takes only harmless ones.
func pastShim(binary string, args []string, searchPath string) (string, []string, error) {
	if ext := strings.ToLower(filepath.Ext(binary)); ext != ".cmd" && ext != ".bat" {
		return binary, args, nil
	}
	script, err := cell.ReadFile(binary)
	if err != nil {
		return "", nil, err
	}
	dir := filepath.Dir(binary)
	// The last line is `"%_prog%" FLAGS "%dp0%\TARGET" %*`, or only its second half for an .exe.
	if call := regexp.MustCompile(`(?:("%_prog%")([^"%\r\n]*))?"%dp0%\\([^"%\r\n]+)" +%\*\s*\z`).FindStringSubmatch(string(script)); call != nil {
		target := filepath.Join(dir, filepath.FromSlash(strings.ReplaceAll(call[3], `\`, "/")))
		if call[1] == "" && strings.EqualFold(filepath.Ext(target), ".exe") {
			return target, args, nil
		}
		if strings.Contains(string(script), `SET "_prog=node"`) {
			node := cmp.Or(environ.Executable("node.exe", dir), environ.Executable("node.exe", filepath.SplitList(searchPath)...))
			if node == "" {
				return "", nil, fmt.Errorf("%s needs node.exe, which is not on PATH", binary)
			}
			return node, slices.Concat(strings.Fields(call[2]), []string{target}, args), nil
		}
	}
	if i := slices.IndexFunc(args, func(arg string) bool { return strings.ContainsAny(arg, "&|<>^%!\"()\r\n") }); i >= 0 {
		return "", nil, fmt.Errorf("%s is a batch file, which would read %.60q as commands; put the program that it runs on PATH", binary, args[i])
	}
	return binary, args, nil
}
