package cell

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"unicode"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/paths"
)

// Config is config.yaml.
type Config struct {
	Settings
	Hosts   []string
	Notify  Notify
	Warning string
}

// ConfigFile is the path of config.yaml, or "" if there is no config folder.
func ConfigFile(p paths.Paths) string { return p.Config("config.yaml") }

// LoadConfig reads config.yaml, which need not exist.
func LoadConfig(p paths.Paths) (c Config, err error) {
	path := ConfigFile(p)
	data, err := ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return c, nil
	} else if err != nil {
		return c, fault.New(fault.BadCell, "cannot read the config: %v", err)
	}
	known := keys{
		"provider": into(&c.Provider, lower),
		"mode":     into(&c.Mode, ParseMode),
		"auth":     into(&c.Auth, ParseAuth),
		"on_limit": into(&c.OnLimit, parseOnLimit),
		"hosts":    list(&c.Hosts, CheckHost),
	}
	c.Warning, err = parse(path, data, c.Notify.addKeys(known))
	return c, err
}

// CheckHost refuses what ssh would read as an option, or hand to a shell through %h in a ProxyCommand.
func CheckHost(host string) error {
	unsafe := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-@:/[]%+", r)
	}
	if host == "" || host[0] == '-' || strings.Contains(host, "@-") || strings.ContainsFunc(host, unsafe) {
		return fmt.Errorf("%q is not a host: give a name as you would to ssh, and put options in ~/.ssh/config", host)
	}
	return nil
}
