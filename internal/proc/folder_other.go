//go:build !linux

package proc

// WorkingIn returns nothing, since only Linux shows another process's folder in a file.
func WorkingIn(func(dir string) bool) []Info { return nil }
