package main

import (
	"cmp"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/ops"
)

func (s *session) providersCommand() *cli.Command {
	return command(&cli.Command{
		Name:      "providers",
		Usage:     "list the providers, and what each supports",
		UsageText: "spawn providers",
		Flags:     withCommon(),
		Action:    s.action(s.providers),
	})
}

func (s *session) providers(c *cli.Context) error {
	if _, err := s.line.take(c, 0, 0); err != nil {
		return err
	}
	listings, err := s.ops.Providers(c.Context, s.caller, ops.ProvidersRequest{Host: c.String("host")})
	if err != nil {
		return err
	}
	rows := [][]string{{"NAME", "SOURCE", "INSTALLED", "SUPPORTS"}}
	for _, l := range listings {
		installed := map[bool]string{true: "yes", false: "no"}[l.Installed]
		rows = append(rows, []string{l.Name, cmp.Or(l.Source, "-"), installed, cmp.Or(l.Error, strings.Join(l.Supports, " "), "-")})
	}
	layout := s.layout()
	layout.Width = 0 // an error must show whole
	return result(s, listings, layout.Lines(rows)...)
}
