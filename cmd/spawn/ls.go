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
	"github.com/spawn/spawn/internal/remote"
	"github.com/spawn/spawn/internal/table"
)

func (s *session) lsCommand() *cli.Command {
	return command(&cli.Command{
		Name:      "ls",
		Aliases:   []string{"list"},
		Usage:     "list agents and their states",
		UsageText: "spawn ls [NAME...] [--watch] [--all-hosts]",
		Flags: withCommon(
			toggle("watch", "print each agent, and then a line for each change of state"),
			toggle("all-hosts", "also list the hosts in config.yaml"),
			timeoutFlag("give each host `D` to answer (default: 5s)"),
		),
		Action: s.localAction(s.ls),
	})
}

func (s *session) ls(c *cli.Context) error {
	names, _ := s.line.take(c, 0, -1)
	if !c.Bool("watch") && !c.Bool("all-hosts") && !c.IsSet("host") {
		statuses, err := s.launcher.List(names...)
		if err != nil {
			return err
		}
		return s.printAgents(statuses)
	}
	f, err := s.fleet(c, c.Bool("all-hosts"))
	if err != nil {
		return err
	}
	if f.Names = names; c.Bool("watch") {
		return s.watch(c.Context, f)
	}
	statuses := f.List(c.Context)
	if c.IsSet("host") && len(statuses) == 1 && statuses[0].Name == "" {
		return fault.New(fault.Unreachable, "%s: %s", statuses[0].Host, statuses[0].Detail)
	}
	for _, name := range names {
		if !slices.ContainsFunc(statuses, func(s agent.Status) bool { return s.Name == name || s.Name == "" }) {
			return fault.New(fault.NoSuchAgent, "no agent is named %s; `spawn ls` lists them", name)
		}
	}
	return s.printAgents(statuses)
}

// fleet is the one host that --host names, else this one, with those of config.yaml if all is set.
func (s *session) fleet(c *cli.Context, all bool) (f fleet.Fleet, err error) {
	f = fleet.Fleet{Supervisor: s.launcher.Supervisor, Paths: s.launcher.Paths, Hosts: []string{c.String("host")}}
	if f.Deadline, err = timeout(c); err != nil {
		return f, err
	}
	if c.IsSet("host") {
		if err := cell.CheckHost(f.Hosts[0]); err != nil {
			return f, fault.New(fault.Usage, "%v", err)
		}
		if c.Bool("all-hosts") {
			return f, fault.New(fault.Usage, "give --host or --all-hosts, not both")
		}
		return f, nil
	}
	if !all {
		return f, nil
	}
	config, err := cell.LoadConfig(f.Paths)
	for _, host := range config.Hosts {
		if !slices.Contains(f.Hosts, host) {
			f.Hosts = append(f.Hosts, host)
		}
	}
	return f, err
}

func (s *session) printAgents(statuses []agent.Status) error {
	switch {
	case s.envelope.Host != "":
		return printJSON(s, remote.Rows(statuses))
	case s.wantsJSON():
		return printJSON(s, append([]agent.Status{}, statuses...))
	case len(statuses) == 0:
		s.note("no agents yet; start one with `spawn --name NAME`")
		return nil
	}
	layout := s.layout()
	lines := layout.Agents(statuses)
	for i, status := range statuses {
		lines[i+1] = layout.Paint(table.StyleOf(status), lines[i+1])
	}
	_, err := io.WriteString(s.stdout, strings.Join(lines, "\n")+"\n")
	return err
}

func (s *session) watch(ctx context.Context, f fleet.Fleet) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var tracker fleet.Tracker
	for report := range f.Watch(ctx, 500*time.Millisecond) {
		for _, change := range tracker.Take(report) {
			who := strings.Trim(change.To.Name+"@"+change.To.Host, "@")
			if err := result(s, change.To, time.Now().Format(time.TimeOnly)+" "+who+" "+change.To.Summary()); err != nil {
				return err
			}
		}
	}
	return nil
}
