package main

import (
	"testing"

	"github.com/spawn/spawn/membrane/membranetest"
)

func TestConformance(t *testing.T) { membranetest.Run(t, newCursor()) }
