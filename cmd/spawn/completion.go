package main

import (
	"embed"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/handoff/receiver"
	"github.com/spawn/spawn/internal/ops"
)

// completeVerb is the hidden command that the scripts call, with the words up to the cursor.
const completeVerb = "_complete"

//go:embed completions
var completions embed.FS

var shells = []string{"bash", "zsh", "fish"}

func (s *session) completionCommand() *cli.Command {
	return command(&cli.Command{
		Name:        "completion",
		Usage:       "print the completion script for a shell",
		UsageText:   "spawn completion bash|zsh|fish",
		Description: "For example, add `source <(spawn completion bash)` to ~/.bashrc.",
		Action: func(c *cli.Context) error {
			operands, err := s.line.take(c, 1, 1)
			if err != nil {
				return err
			}
			script, err := completions.ReadFile("completions/spawn." + operands[0])
			if err != nil {
				return fault.New(fault.Usage, "there is completion for %s, not %q", strings.Join(shells, ", "), operands[0])
			}
			_, err = s.stdout.Write(script)
			return err
		},
	})
}

// complete prints the words that could stand at the cursor. With none it fails, and the shell offers files.
func (s *session) complete(words []string) error {
	if len(words) == 0 || slices.Contains(words[:len(words)-1], "--") || s.open() != nil {
		return receiver.Exit(1)
	}
	typed := words[len(words)-1]
	found := slices.DeleteFunc(s.candidates(words[:len(words)-1], typed), func(word string) bool { return !strings.HasPrefix(word, typed) })
	if len(found) == 0 {
		return receiver.Exit(1)
	}
	return s.say(slices.Compact(slices.Sorted(slices.Values(found)))...)
}

func (s *session) candidates(before []string, typed string) []string {
	app := s.app()
	l, _ := parseLine(app, before)
	flags, commands := app.VisibleFlags(), app.Commands
	for _, name := range l.command {
		c := commands[slices.IndexFunc(commands, func(c *cli.Command) bool { return c.Name == name })]
		flags, commands = c.VisibleFlags(), c.Subcommands
	}
	if len(before) > 0 && strings.HasPrefix(before[len(before)-1], "-") {
		if flag := find(flags, strings.TrimLeft(before[len(before)-1], "-")); takesValue(flag) {
			return s.values(flag.Names()[0])
		}
	}
	var words []string
	if strings.HasPrefix(typed, "-") {
		for _, flag := range flags {
			words = append(words, "--"+flag.Names()[0])
		}
		return words
	}
	verb := strings.Join(l.command, " ")
	if len(l.operands) > 0 && !slices.Contains([]string{"ls", "log", "usage", "wait", "stop", "restart", "rm"}, verb) {
		return map[string][]string{"answer": {"yes", "no"}}[verb]
	}
	for _, c := range commands {
		words = append(words, c.Name)
	}
	return append(words, s.values(verb)...)
}

// values returns what a flag or a command of this name takes.
func (s *session) values(of string) []string {
	agents, _ := s.ops.AgentNames()
	switch of {
	case "provider", "doctor":
		return s.ops.ProviderNames()
	case "mode":
		return []string{"ask", "no-ask"}
	case "auth":
		return []string{"inherit", "subscription"}
	case "for":
		return ops.StateNames()
	case "completion":
		return slices.Clone(shells)
	case "host":
		hosts, _ := s.ops.Hosts()
		return hosts
	case "", "run", "name", "approve", "service install", "service uninstall", "service run":
		return append(agents, s.ops.CellNames()...)
	case "agent", "ls", "log", "usage", "queue", "attach", "send", "wait", "read", "answer", "stop", "restart", "rm":
		return agents
	}
	return nil
}
