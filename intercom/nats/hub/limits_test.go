package hub

// With the race detector on a busy machine, a flood might never reach the real limit.
func init() { maxPublishes = 500 }
