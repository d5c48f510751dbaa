// Package e2e tests the built binary against the real agent CLIs on a mock model, and against
// a real systemd, sshd and Wine. Its tests have the build tag e2e; `task e2e` runs them.
package e2e
