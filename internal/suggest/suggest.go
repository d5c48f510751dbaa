// Package suggest finds the word that a mistyped one was meant to be.
package suggest

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Near returns the known word of which word is a near miss, or "".
// A short word must be nearer than a long one, or every short word would be near some other.
func Near(word string, known []string) string {
	const long = 6
	word = fold(word)
	best, least := "", 3
	for _, candidate := range known {
		folded := fold(candidate)
		if len(word) > len(folded)+2 {
			continue
		}
		distance := levenshtein.ComputeDistance(word, folded)
		if distance <= 2 && sameLetters(word, folded) {
			distance = 0 // two letters have changed places
		}
		if len(word) >= long && strings.HasPrefix(folded, word) {
			distance = min(distance, 2)
		}
		if distance < least && (distance < 2 || len(word) >= long) {
			best, least = candidate, distance
		}
	}
	return best
}

// Hint is Near as the end of a message.
func Hint(word string, known []string) string {
	if near := Near(word, known); near != "" {
		return "; did you mean " + near + "?"
	}
	return ""
}

func fold(word string) string {
	return strings.ToLower(strings.Join(strings.FieldsFunc(word, func(r rune) bool { return strings.ContainsRune("-_ \u00a0\ufeff\u200b", r) }), ""))
}

func sameLetters(a, b string) bool {
	return slices.Equal(slices.Sorted(slices.Values([]rune(a))), slices.Sorted(slices.Values([]rune(b))))
}
