//go:build unix

package launch

import "github.com/spawn/spawn/membrane"

// describeConsole has nothing to add: only Windows has legacy consoles.
func describeConsole(*membrane.Situation) error { return nil }
