package main

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/spawn/spawn/internal/fault"
)

// command adds what every command has.
func command(c *cli.Command) *cli.Command {
	c.HideHelpCommand, c.OnUsageError = true, usageError
	return c
}

func usageError(_ *cli.Context, err error, _ bool) error { return fault.Invalid(err) }

func toggle(name, usage string, aliases ...string) *cli.BoolFlag {
	return &cli.BoolFlag{Name: name, Usage: usage, Aliases: aliases, DisableDefaultText: true}
}

func option(name, usage string, aliases ...string) *cli.StringFlag {
	return &cli.StringFlag{Name: name, Usage: usage, Aliases: aliases}
}

// withCommon adds --json and --host.
func withCommon(flags ...cli.Flag) []cli.Flag {
	return slices.Concat(flags, []cli.Flag{toggle("json", "print JSON"), option("host", "run on `HOST`, through ssh")})
}

func timeoutFlag(usage string) cli.Flag { return option("timeout", usage) }

// timeout reads --timeout, a duration or a number of seconds. It is 0 if there is none.
func timeout(c *cli.Context) (time.Duration, error) {
	if !c.IsSet("timeout") {
		return 0, nil
	}
	d, err := time.ParseDuration(c.String("timeout"))
	if err != nil {
		d, err = time.ParseDuration(c.String("timeout") + "s")
	}
	if err != nil || d < 0 {
		return 0, fault.New(fault.Usage, "--timeout %s is not a length of time, such as 30s or 5m", c.String("timeout"))
	}
	return max(d, time.Nanosecond), nil
}

func withTimeout(c *cli.Context) (context.Context, context.CancelFunc, error) {
	d, err := timeout(c)
	if d == 0 {
		return c.Context, func() {}, err
	}
	ctx, cancel := context.WithTimeout(c.Context, d)
	return ctx, cancel, nil
}

// atMostOne returns which of these flags was given, or "".
func atMostOne(c *cli.Context, names ...string) (string, error) {
	given := slices.DeleteFunc(names, func(name string) bool { return !c.IsSet(name) || c.String(name) == "false" })
	if len(given) > 1 {
		return "", fault.New(fault.Usage, "give --%s or --%s, not both", given[0], given[1])
	}
	return cmp.Or(given...), nil
}

// count reads a flag that takes a number from 1 up. It is 0 if the flag was not given.
func count(c *cli.Context, name string) (int, error) {
	if !c.IsSet(name) {
		return 0, nil
	}
	n, err := strconv.Atoi(c.String(name))
	if err != nil || n < 1 {
		return 0, fault.New(fault.Usage, "--%s takes a number from 1 up, not %q", name, c.String(name))
	}
	return n, nil
}
