package main

import (
	"bufio"
	"regexp"
	"strconv"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/fleet"
	"github.com/spawn/spawn/internal/journal"
	"github.com/spawn/spawn/internal/table"
)

func (s *session) logCommand() *cli.Command {
	return command(&cli.Command{
		Name:        "log",
		Usage:       "show what happened to agents, and by whom",
		UsageText:   "spawn log [NAME...] [--since D] [--follow] [--all-hosts]",
		Description: "Prints the last 30 days, oldest first, also of agents that have been removed.",
		Flags:       periodFlags(toggle("follow", "go on to print events as they happen", "f")),
		Action:      s.action(s.log),
	})
}

// periodFlags are those of the commands that read the journal.
func periodFlags(more ...cli.Flag) []cli.Flag {
	return withCommon(append(more,
		option("since", "only the last `D`, such as 90m, 12h or 2d"),
		toggle("all-hosts", "also ask the hosts in config.yaml"),
		timeoutFlag("give each host `D` to answer (default: 5s)"),
	)...)
}

// period reads the names and periodFlags. since is 0 if there is none.
func (s *session) period(c *cli.Context) (f fleet.Fleet, since time.Duration, err error) {
	if c.IsSet("since") {
		if since, err = parseSince(c.String("since")); err != nil {
			return f, 0, err
		}
	}
	f, err = s.fleet(c, c.Bool("all-hosts"))
	f.Names, _ = s.line.take(c, 0, -1)
	return f, since, err
}

// parseSince takes a duration, which may start with days. A bare number could mean any unit, so only 0 is one.
func parseSince(word string) (time.Duration, error) {
	const century = 36500 // days, which a Duration still holds
	var days float64
	rest := word
	if parts := regexp.MustCompile(`^(\d+(?:\.\d+)?)d(\d.*)?$`).FindStringSubmatch(word); parts != nil {
		days, _ = strconv.ParseFloat(parts[1], 64)
		rest = "0" + parts[2]
	}
	d, err := time.ParseDuration(rest)
	d += time.Duration(min(days, century) * float64(24*time.Hour))
	if err != nil || d < 0 {
		return 0, fault.New(fault.Usage, "--since %s is not a length of time, such as 90m, 12h or 2d", word)
	}
	return max(d, time.Nanosecond), nil
}

func (s *session) log(c *cli.Context) error {
	f, since, err := s.period(c)
	if err != nil {
		return err
	}
	log := &table.Log{Layout: s.layout(), Zone: time.Local}
	if c.Bool("follow") {
		return f.Follow(c.Context, since, func(events []journal.Event) error { return s.printEvents(log, events) })
	}
	events, err := f.Log(c.Context, since)
	if err != nil {
		return err
	}
	if len(events) == 0 && !s.json {
		s.note("no events")
	}
	return s.printEvents(log, events)
}

func (s *session) printEvents(log *table.Log, events []journal.Event) error {
	out := bufio.NewWriter(s.stdout)
	log.Widen(events)
	for _, event := range events {
		if s.json {
			_, _ = out.WriteString(event.JSON()) // Flush returns the error
		} else {
			_, _ = out.WriteString(log.Text(event))
		}
	}
	return out.Flush()
}
