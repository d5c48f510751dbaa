package ledger

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/spawn/spawn/internal/plain"
)

const (
	startLength = 120 // characters of a prompt that are kept once it has been delivered
	errorLength = 500
	cutSign     = "⋯" // a symbol, which a fingerprint leaves out
)

// Start returns the start of a prompt, on one line.
func Start(text string) string { return shorten(plain.Visible(text), startLength) }

// IsCut reports a start that is not the whole prompt.
func IsCut(start string) bool { return strings.HasSuffix(start, cutSign) }

func shorten(text string, length int) string {
	var line []rune
	for word := range strings.FieldsSeq(text) {
		line = append(line, []rune(norm.NFC.String(word))...)
		if len(line) > length {
			return string(line[:length]) + cutSign
		}
		line = append(line, ' ')
	}
	return strings.TrimSuffix(string(line), " ")
}

// Fingerprint is what survives an agent's tidying of a text's spaces and invisible characters.
func Fingerprint(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Letter, unicode.Number, unicode.Punct) {
			return r
		}
		return -1
	}, norm.NFC.String(text))
}

// Holds reports whether part is in text, which a CLI may have tidied and wrapped.
func Holds(text, part string) bool { return strings.Contains(Fingerprint(text), Fingerprint(part)) }

func startsAlike(a, b string) bool { return Fingerprint(a) == Fingerprint(b) }
