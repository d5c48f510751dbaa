// Package schema holds the JSON Schemas of cells and manifests. Tests hold each to the Go
// types, and `go test ./schema -update` writes the manifest's anew.
package schema
