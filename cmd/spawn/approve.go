package main

import (
	"bufio"
	"fmt"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/approval"
	"github.com/spawn/spawn/internal/plain"
)

func (s *session) approveCommand() *cli.Command {
	return command(&cli.Command{
		Name:        "approve",
		Usage:       "let anybody launch a cell as it is, though it never asks",
		UsageText:   "spawn approve CELL [--revoke]",
		Description: "It needs a person at a terminal. Any edit to the cell or its starter prompt voids the approval.",
		Flags:       withCommon(toggle("revoke", "remove the approval; anybody may")),
		Action:      s.action(s.approve),
	})
}

type approvalResult struct {
	Cell     string `json:"cell"`
	Approved bool   `json:"approved"`
}

func (s *session) approve(c *cli.Context) error {
	operands, err := s.line.take(c, 1, 1)
	if err != nil {
		return err
	}
	if c.Bool("revoke") {
		path, err := s.launcher.CellPath(operands[0])
		if err == nil {
			err = approval.Revoke(s.launcher.Store, path)
		}
		if err != nil {
			return err
		}
		return result(s, approvalResult{Cell: path}, "revoked the approval of "+path)
	}
	r, err := s.launcher.Review(operands[0])
	if err != nil {
		return err
	}
	if why := s.launcher.Caller.NotPerson(); why != "" {
		refusal := s.launcher.Caller.Refuse("only a person may approve a cell, and this caller is not one: "+why, "approve", r.Cell.Path)
		refusal.Mode, refusal.Cell = string(r.Settings.Mode), r.Cell.Path
		return refusal
	}
	var skips []string
	for _, loosening := range r.Loosenings {
		skips = append(skips, loosening.Setting)
	}
	shown := fields(
		"cell", r.Cell.Path, "provider", r.Settings.Provider, "cwd", r.Settings.Dir, "model", r.Settings.Model,
		"mode", string(r.Settings.Mode), "sandbox", r.Settings.Sandbox, "auth", string(r.Settings.Auth),
		"args", shellescape.QuoteCommand(r.Settings.Args), "env", strings.Join(r.Env, "\n"),
		"starter", r.Cell.StarterPath, "", strings.TrimSpace(r.Cell.Starter), "never asks by", strings.Join(skips, ", "), "sha256", r.Cell.Digest)
	_, _ = fmt.Fprintf(s.stderr, "%s\n\nLet any script or agent launch this, in any folder and with any prompt? [y/N] ", plain.Text(strings.Join(shown, "\n")))
	reply, _ := bufio.NewReader(s.stdin).ReadString('\n') // no reply is a no
	if reply = strings.ToLower(strings.TrimSpace(reply)); reply != "y" && reply != "yes" {
		return fmt.Errorf("%s is not approved", r.Cell.Path)
	}
	if err := approval.Grant(s.launcher.Store, r.Approval); err != nil {
		return err
	}
	return result(s, approvalResult{r.Cell.Path, true}, "approved "+r.Cell.Path)
}
