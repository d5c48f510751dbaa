package paths

const homeVar = "USERPROFILE"

// Sockets returns no folder: Windows has named pipes, and its ssh shares no connections.
func (Paths) Sockets() (string, error) { return "", nil }
