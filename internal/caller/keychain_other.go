//go:build !darwin

package caller

// securityTool is empty, since only macOS has a keychain.
const securityTool = ""
