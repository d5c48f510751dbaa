//go:build !linux

package proc

import "time"

// CurrentNamespace returns 0: only Linux has pid namespaces.
func CurrentNamespace() Namespace { return 0 }

func inNamespace(ID, Namespace) bool { return true }

// age is not known, since a start time here is a date.
func (Info) age() time.Duration { return 0 }
