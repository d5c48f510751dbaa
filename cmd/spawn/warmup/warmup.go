// Package warmup gives a second core something to do while the other packages initialise, which takes one about 2 ms.
// It changes no behaviour, and does nothing but on Linux. Each step is here because the launch's benchmark shows it.
package warmup
