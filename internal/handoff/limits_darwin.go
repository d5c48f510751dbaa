package handoff

// argLimits are ARG_MAX.
func argLimits() (each, all int) { return 1 << 20, 1 << 20 }
