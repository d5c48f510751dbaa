package main

import (
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/fleet"
	"github.com/spawn/spawn/internal/ops"
	"github.com/spawn/spawn/internal/table"
)

func (s *session) lsCommand() *cli.Command {
	return command(&cli.Command{
		Name:      "ls",
		Aliases:   []string{"list"},
		Usage:     "list agents and their states",
		UsageText: "spawn ls [NAME...] [--watch] [--all-hosts]",
		Flags: withCommon(
			toggle("watch", "print each agent, and then a line for each change of state or end of a turn"),
			toggle("all-hosts", "also list the hosts in config.yaml"),
			timeoutFlag("give each host `D` to answer (default: 5s)"),
		),
		Action: s.action(s.ls),
	})
}

func (s *session) ls(c *cli.Context) error {
	names, _ := s.line.take(c, 0, -1)
	if !c.Bool("watch") && !c.Bool("all-hosts") && !c.IsSet("host") {
		return s.listHere(c, names)
	}
	f, err := s.fleet(c, c.Bool("all-hosts"))
	if err != nil {
		return err
	}
	f.Names = names
	if c.Bool("watch") {
		return s.watch(c.Context, f)
	}
	reports, err := f.List(c.Context)
	if err != nil {
		return err
	}
	if only := reports[0]; c.IsSet("host") && only.Problem != "" {
		return fault.New(fault.Unreachable, "%s: %s", only.Host, only.Problem)
	}
	return s.printReports(reports...)
}

func (s *session) listHere(c *cli.Context, names []string) error {
	ctx, cancel, err := withTimeout(c)
	if err != nil {
		return err
	}
	defer cancel()
	agents, err := s.ops.List(ctx, s.caller, ops.ListRequest{Names: names})
	if err != nil {
		return err
	}
	return s.printReports(fleet.Report{Agents: agents})
}

// fleet is the one host that --host names, else this one, with those of config.yaml if all is set.
func (s *session) fleet(c *cli.Context, all bool) (f fleet.Fleet, err error) {
	f = fleet.Fleet{Ops: s.ops, Caller: s.caller, Hosts: []string{c.String("host")}}
	if f.Timeout, err = timeout(c); err != nil {
		return f, err
	}
	switch badHost := cell.CheckHost(c.String("host")); {
	case c.IsSet("host") && badHost != nil:
		return f, fault.Invalid(badHost)
	case c.IsSet("host") && c.Bool("all-hosts"):
		return f, fault.New(fault.Usage, "give --host or --all-hosts, not both")
	case c.IsSet("host"), !all:
		return f, nil
	}
	others, err := s.ops.Hosts()
	for _, host := range others {
		if !slices.Contains(f.Hosts, host) {
			f.Hosts = append(f.Hosts, host)
		}
	}
	return f, err
}

func (s *session) printReports(reports ...fleet.Report) error {
	var rows []fleet.Row
	for _, report := range reports {
		rows = append(rows, report.Rows()...)
	}
	if s.json {
		statuses := make([]agent.Status, len(rows))
		for i, row := range rows {
			statuses[i] = row.Status
		}
		return printJSON(s, statuses)
	}
	if len(rows) == 0 {
		s.note("no agents yet; start one with `spawn --name NAME`")
		return nil
	}
	layout := s.layout()
	lines := layout.Agents(rows)
	for i, row := range rows {
		lines[i+1] = layout.Paint(table.StyleOf(row), lines[i+1])
	}
	_, err := io.WriteString(s.stdout, strings.Join(lines, "\n")+"\n")
	return err
}

// watched is a line of `ls --watch --json`.
type watched struct {
	Time time.Time `json:"time"` // when the change was seen
	agent.Status
}

func (s *session) watch(ctx context.Context, f fleet.Fleet) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var tracker fleet.Tracker
	for report := range f.Watch(ctx, 500*time.Millisecond) {
		for _, change := range tracker.Take(report) {
			line := watched{Time: time.Now(), Status: change.To}
			if err := result(s, line, line.Time.Format(time.TimeOnly)+" "+table.Who(line.Name, line.Host)+" "+change.Summary()); err != nil {
				return err
			}
		}
	}
	return nil
}
