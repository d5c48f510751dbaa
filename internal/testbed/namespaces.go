//go:build unix

package testbed

// NeedNamespaces puts unshare and mount on the World's PATH, for a test that makes a sandbox or a small disk of its own.
func (w *World) NeedNamespaces() {
	w.TB.Helper()
	w.Provide("unshare", "mount", "umount")
	if tried := w.Run("unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", ":"); tried.Code != 0 {
		Lacks(w.TB, "root, to make namespaces: %s", tried.Stderr)
	}
}
