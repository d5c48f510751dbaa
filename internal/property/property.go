// Package property runs seeded property tests, so that a failure repeats.
package property

import (
	"math/rand/v2"
	"strings"
	"testing"
)

// pieces are what quoting, names and parsers get wrong.
var pieces = []string{
	"a", "Z", "7", "word", " ", "\t", "\n", "\r\n", "-", "--", "_", ".", ":", ";", `\`, `\;`, "'", `"`, "`", "$", "$(x)", "#", "#{x}", "%", "%i",
	"{", "}", "{prompt}", "[", "*", "~", "=", "&", "|", "!", "@", "/", "é", "日本", "🙂", "\x1b", "\x1b[201~", "\a", "\x7f", "\u009b", "\u2028", "\xff",
}

// Source makes the values for one case.
type Source struct{ *rand.Rand }

// Text returns a short, awkward string with no NUL.
func (s Source) Text() string {
	var text strings.Builder
	for range s.IntN(7) {
		text.WriteString(pieces[s.IntN(len(pieces))])
	}
	return text.String()
}

// Valid is Text in UTF-8.
func (s Source) Valid() string { return strings.ToValidUTF8(s.Text(), "") }

// Texts returns up to four.
func (s Source) Texts() []string {
	texts := make([]string, s.IntN(5))
	for i := range texts {
		texts[i] = s.Text()
	}
	return texts
}

// Check runs the same 500 cases each time, and stops at the first that fails.
func Check(t *testing.T, holds func(Source)) {
	t.Helper()
	for seed := range uint64(500) {
		holds(Source{rand.New(rand.NewPCG(seed, 1))})
		if t.Failed() {
			t.Fatalf("with seed %d", seed)
		}
	}
}
