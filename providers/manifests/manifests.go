// Package manifests holds the providers that ship as YAML.
package manifests

import "embed"

// Files are the manifests, each as NAME.yaml.
//
//go:embed *.yaml
var Files embed.FS
