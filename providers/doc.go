// Package providers holds the built-in membranes, one to a folder. They import only
// package membrane, and so are the proof that its interface is enough.
package providers
