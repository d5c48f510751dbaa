// Package layers has only tests, which keep imports pointing one way and the core free of process-wide state.
package layers
