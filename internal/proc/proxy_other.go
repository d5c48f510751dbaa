//go:build !linux

package proc

// isProxyOf is false, since only Linux shows the pipes of another process.
func (Info) isProxyOf(Info) bool { return false }
