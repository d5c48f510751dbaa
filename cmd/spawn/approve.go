package main

import (
	"bufio"
	"fmt"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/ops"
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

func (s *session) approve(c *cli.Context) error {
	operands, err := s.line.take(c, 1, 1)
	if err != nil {
		return err
	}
	req := ops.CellRequest{Host: c.String("host"), Cell: operands[0]}
	if c.Bool("revoke") {
		revoked, err := s.ops.Revoke(c.Context, s.caller, req)
		if err != nil {
			return err
		}
		return result(s, revoked, "revoked the approval of "+revoked.Cell)
	}
	review, err := s.ops.ReviewCell(c.Context, s.caller, req)
	if err != nil {
		return err
	}
	if !s.confirm(describeCell(review) + "\n\nLet any script or agent launch this, in any folder and with any prompt?") {
		return fmt.Errorf("%s is not approved", review.Path)
	}
	approved, err := s.ops.Approve(c.Context, s.caller, ops.ApproveRequest{CellRequest: req, Seen: review})
	if err != nil {
		return err
	}
	return result(s, approved, "approved "+approved.Cell)
}

func describeCell(r ops.CellReview) string {
	return strings.Join(fields(
		"cell", r.Path, "provider", r.Settings.Provider, "cwd", r.Settings.Dir, "model", r.Settings.Model, "effort", r.Settings.Effort,
		"mode", string(r.Settings.Mode), "sandbox", r.Settings.Sandbox, "auth", string(r.Settings.Auth),
		"args", shellescape.QuoteCommand(r.Settings.Args), "env", strings.Join(r.Env, "\n"),
		"starter", r.StarterPath, "", strings.TrimSpace(r.Starter), "never asks by", strings.Join(r.NeverAsksBy, ", "), "sha256", r.Digest), "\n")
}

// confirm asks on the terminal. No reply is a no.
func (s *session) confirm(question string) bool {
	_, _ = fmt.Fprint(s.stderr, plain.Text(question), " [y/N] ")
	reply, _ := bufio.NewReader(s.stdin).ReadString('\n')
	reply = strings.ToLower(strings.TrimSpace(reply))
	return reply == "y" || reply == "yes"
}
