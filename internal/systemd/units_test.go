package systemd

import (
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
