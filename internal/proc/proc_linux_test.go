package proc

import (
	"strings"
	"testing"

	"github.com/spawn/spawn/internal/property"
)

func TestAProcessNameCannotForgeItsStat(t *testing.T) {
	property.Check(t, func(s property.Source) {
		name := s.Text() + ") Z 9 (" + s.Text()
		info, alive := parseStat(5, "5 ("+name+") S 4 5 3 "+strings.Repeat("0 ", 15)+"77 0\n")
		if want := (Info{ID: ID{PID: 5, Start: 77}, Parent: 4, Session: 3, Name: name}); !alive || info != want {
			t.Errorf("got %+v, want %+v", info, want)
		}
	})
}
