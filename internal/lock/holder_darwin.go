package lock

// Holder is always zero, since macOS does not say which process has a flock.
func Holder(string) int { return 0 }
