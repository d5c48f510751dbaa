package durable

// SyncDir has nothing to do: Windows cannot sync a folder, and a replacement there is written through.
func SyncDir(string) error { return nil }
