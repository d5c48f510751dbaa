package record

// Worktree is a git worktree that spawn made.
type Worktree struct {
	Repository string `json:"repository"` // its common git folder
	Path       string `json:"path"`
	Branch     string `json:"branch"`
}
