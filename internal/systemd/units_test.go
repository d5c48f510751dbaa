package systemd

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/property"
)

func TestAValueStaysOneQuotedWordWithNoSpecifier(t *testing.T) {
	property.Check(t, func(s property.Source) {
		entry := "NAME=" + s.Text()
		unit, err := DropIn([]string{entry}, "/keys")
		lines := strings.Split(unit, "\n")
		value := strings.TrimPrefix(lines[2], "Environment=")
		back, _ := strconv.Unquote(strings.ReplaceAll(value, "%%", "%"))
		if err != nil || len(lines) != 5 || back != entry || strings.Contains(strings.ReplaceAll(value, "%%", ""), "%") {
			t.Errorf("%q became %q (%v)", entry, unit, err)
		}
	})
}

func TestThePackagedUnitIsTheTemplate(t *testing.T) {
	want, err := Template("/usr/bin/spawn")
	if packaged, _ := os.ReadFile("../../packaging/spawn@.service"); err != nil || string(packaged) != want {
		t.Errorf("packaging/spawn@.service should be (%v):\n%s", err, want)
	}
}
