package table

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/spawn/spawn/internal/journal"
)

// Usage returns a heading, a line for each account, and their total. It cuts no line, since part of a number would mislead.
func Usage(accounts []journal.Account) []string {
	rows := [][]string{{"NAME", "HOST", "PROVIDER", "TURNS", "INPUT", "CACHED", "OUTPUT", "COST"}}
	var total journal.Account
	for _, a := range accounts {
		rows = append(rows, append([]string{a.Name, cmp.Or(a.Host, "local"), a.Provider}, figures(a)...))
		total.Turns, total.Usage = total.Turns+a.Turns, total.Usage.Plus(a.Usage)
	}
	rows = append(rows, append([]string{"total", "", ""}, figures(total)...))
	widths := columnWidths(rows)
	for _, row := range rows {
		for i := slices.Index(rows[0], "PROVIDER") + 1; i < len(row); i++ {
			row[i] = fmt.Sprintf("%*s", widths[i], row[i])
		}
	}
	if total.Usage == nil || total.Usage.CostUSD == 0 {
		for i, row := range rows {
			rows[i] = row[:len(row)-1]
		}
	}
	if !slices.ContainsFunc(accounts, func(a journal.Account) bool { return a.Host != "" }) {
		dropColumn(rows, "HOST")
	}
	return Layout{}.Lines(rows)
}

func figures(a journal.Account) []string {
	turns, u := grouped(int64(a.Turns)), a.Usage
	if u == nil {
		return []string{turns, "-", "-", "-", "-"}
	}
	cost := "-"
	if u.CostUSD > 0 {
		cost = fmt.Sprintf("$%.4f", u.CostUSD)
	}
	return []string{turns, grouped(u.Input), grouped(u.Cached), grouped(u.Output), cost}
}

// grouped writes a count with commas between its thousands.
func grouped(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}
