// Package bench times the built binary against bare tmux, in the same run. `task bench` runs it.
// Each benchmark reports a ratio or a share of a core, beside the target for it. None can fail on time.
package bench
