// Package manifests holds the providers that ship as YAML.
//
// Each file starts with its binary, markers and companions, and then a blank line. Every
// launch needs those, to recognise a parent agent, and stops reading there.
package manifests

import "embed"

// Files are the manifests, each as NAME.yaml.
//
//go:embed *.yaml
var Files embed.FS
