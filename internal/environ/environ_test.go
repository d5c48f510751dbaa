package environ

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func TestSplitCutsAtTheFirstSignAfterTheName(t *testing.T) {
	for entry, want := range map[string][2]string{
		"": {"", ""}, "A": {"A", ""}, "A=": {"A", ""}, "A=b=c": {"A", "b=c"}, `=C:=C:\src`: {"=C:", `C:\src`},
	} {
		if name, value := Split(entry); [2]string{name, value} != want {
			t.Errorf("%q: got %q and %q, want %q", entry, name, value, want)
		}
	}
}

func TestMethodsLeaveTheListAsItWas(t *testing.T) {
	const original = "KEY_B=2 KEY_A=1 KEY_EMPTY= KEYS=3 PATH=bin XDG_X=x"
	list := List(strings.Fields(original))
	for name, c := range map[string]struct {
		got  []string
		want string
	}{
		"Get":         {[]string{list.Get("KEY_A"), list.Get("KEY") + "."}, "1 ."},
		"Names":       {list.Names([]string{"KEY_*", "PAT"}), "KEY_A KEY_B"},
		"MissingFrom": {list[:3].MissingFrom(List{"KEY_A=other", "MORE=1"}), "KEY_B KEY_EMPTY"},
		"Without":     {list.Without("KEY_*", "PATH"), "KEYS=3 XDG_X=x"},
		"With":        {list[:2].With("KEY_B=first", "NEW=1", "KEY_B=last"), "KEY_A=1 NEW=1 KEY_B=last"},
		"With a star": {list[:2].With("KEY_*=1"), "KEY_B=2 KEY_A=1 KEY_*=1"},
		"Basic":       {list.Basic(), "PATH=bin XDG_X=x"},
		"the list":    {list, original},
	} {
		if !slices.Equal(c.got, strings.Fields(c.want)) {
			t.Errorf("%s: got %q, want %s", name, c.got, c.want)
		}
	}
}

// os/exec would take nil for the process's own environment.
func TestEmptyResultIsNotNil(t *testing.T) {
	for name, got := range map[string]List{"Without": List{"KEY=1"}.Without("KEY"), "Basic": List(nil).Basic(), "With": List(nil).With()} {
		if got == nil || len(got) > 0 {
			t.Errorf("%s: got %#v", name, got)
		}
	}
}

func TestLetterCaseMattersExceptOnWindows(t *testing.T) {
	folds := runtime.GOOS == "windows"
	for name, same := range map[string]bool{
		"SameName": SameName("Path", "PATH"),
		"Match":    Match([]string{"PA*"}, "Path"),
		"Get":      List{"Path=bin"}.Get("PATH") != "",
		"With":     len(List{"Path=bin"}.With("PATH=other")) == 1,
	} {
		if same != folds {
			t.Errorf("%s takes Path for PATH: %v", name, same)
		}
	}
}

func TestFindTakesTheFirstProgramInAnAbsoluteFolder(t *testing.T) {
	const program = "tool.exe" // a name that every system runs
	project, empty, first, second := t.TempDir(), t.TempDir(), t.TempDir(), t.TempDir()
	for _, dir := range []string{project, first, second} {
		if err := os.WriteFile(filepath.Join(dir, program), nil, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(project)
	relative := filepath.Join("..", filepath.Base(project))
	list := List{"PATH=" + strings.Join([]string{".", "", relative, empty, first, second}, string(os.PathListSeparator))}
	if got, want := list.Find(program), filepath.Join(first, program); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := list.Find("missing"); got != "" {
		t.Errorf("got %q for a program that is nowhere", got)
	}
}
