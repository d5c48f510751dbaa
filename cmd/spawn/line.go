package main

import (
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/suggest"
)

// line is a command line sorted into its parts. urfave/cli gets only the command and the
// flags: it would stop reading flags at the first operand, and take a word after "--" as a command.
type line struct {
	command  []string // such as service, install; none for a launch
	flags    []string // each as --name or --name=value
	operands []string
	rest     []string // what follows "--"; nil if there is none
}

func parseLine(app *cli.App, args []string) (l line, err error) {
	commands, valued := app.Commands, slices.Clone(app.Flags)
	known := append(slices.Clone(app.Flags), cli.VersionFlag)
	var given []string
	for ; len(args) > 0 && l.rest == nil; args = args[1:] {
		name, _, attached := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(args[0], "-"), "-"), "=")
		at := slices.IndexFunc(commands, func(c *cli.Command) bool { return c.HasName(args[0]) })
		switch arg := args[0]; {
		case arg == "--":
			l.rest = append([]string{}, args[1:]...)
		case len(arg) > 1 && arg[0] == '-' && !strings.ContainsAny(name, " \t\n"):
			if takesValue(find(valued, name)) && !attached {
				args = args[1:]
				if len(args) == 0 {
					return l, fault.New(fault.Usage, "%s needs a value", arg)
				}
				arg += "=" + args[0]
			}
			given = append(given, arg)
		case at >= 0:
			c := commands[at]
			l.command, commands, known, valued = append(l.command, c.Name), c.Subcommands, c.Flags, slices.Concat(c.Flags, valued)
		case arg == "help" && len(l.command)+len(l.operands) == 0:
			given = append(given, "--help")
		default:
			l.operands, commands = append(l.operands, arg), nil
		}
	}
	known = append(slices.Clone(known), cli.HelpFlag)
	for _, arg := range given {
		flag, err := l.canonical(known, arg)
		if err != nil {
			return l, err
		}
		l.flags = append(l.flags, flag)
	}
	return l, nil
}

// canonical spells a flag by its long name, since urfave/cli refuses two spellings of one.
func (l line) canonical(known []cli.Flag, arg string) (string, error) {
	spelled, value, attached := strings.Cut(arg, "=")
	flag := find(known, strings.TrimPrefix(spelled[1:], "-"))
	switch {
	case flag == nil:
		var names []string
		for _, flag := range known {
			names = append(names, "--"+flag.Names()[0])
		}
		advice := suggest.Hint(spelled, names)
		if advice == "" && len(l.command) == 0 {
			advice = "; the agent's own flags go after --"
		}
		return "", fault.New(fault.Usage, "`%s` has no flag %s%s", l.title(), spelled, advice)
	case takesValue(flag) && value == "" && flag.Names()[0] != "prompt":
		// An unset shell variable must not turn into a launch with no name, or on this host.
		return "", fault.New(fault.Usage, "%s has an empty value; give one, or leave the flag out", spelled)
	case attached:
		return "--" + flag.Names()[0] + "=" + value, nil
	}
	return "--" + flag.Names()[0], nil
}

func find(flags []cli.Flag, name string) cli.Flag {
	for _, flag := range flags {
		if slices.Contains(flag.Names(), name) {
			return flag
		}
	}
	return nil
}

func takesValue(flag cli.Flag) bool {
	documented, ok := flag.(cli.DocGenerationFlag)
	return ok && documented.TakesValue()
}

// has reports whether the line gives a flag, by its long name.
func (l line) has(name string) bool {
	return slices.ContainsFunc(l.flags, func(flag string) bool { return flag == "--"+name || strings.HasPrefix(flag, "--"+name+"=") })
}

// needs returns those of the flags that urfave/cli has to know for this line. It runs a regular expression for each
// pair that it knows, which for a launch's is 2% of the time. A flag that it does not know reads as its zero value.
func (l line) needs(flags []cli.Flag) []cli.Flag {
	if l.has("help") {
		return flags
	}
	return slices.DeleteFunc(flags, func(flag cli.Flag) bool { return !l.has(flag.Names()[0]) && !hasDefault(flag) })
}

func hasDefault(flag cli.Flag) bool {
	switch flag := flag.(type) {
	case *cli.BoolFlag:
		return flag.Value
	case *cli.StringFlag:
		return flag.Value != ""
	}
	return true
}

func (l line) title() string { return strings.Join(append([]string{"spawn"}, l.command...), " ") }

// asksForJSON also reads a line that does not parse, so that --json applies to that error too.
func asksForJSON(args []string) (asks bool) {
	for _, arg := range args {
		switch name, value, attached := strings.Cut(arg, "="); name {
		case "--":
			return asks
		case "--json", "-json":
			on, _ := strconv.ParseBool(value)
			asks = on || !attached
		}
	}
	return asks
}

// take returns from least to most operands, counting any after "--". most is -1 for no limit.
func (l line) take(c *cli.Context, least, most int) ([]string, error) {
	operands := slices.Concat(l.operands, l.rest)
	if len(operands) < least || most >= 0 && len(operands) > most {
		return nil, fault.New(fault.Usage, "usage: %s", c.Command.UsageText)
	}
	return operands, nil
}
