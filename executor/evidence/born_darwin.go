package evidence

import (
	"time"

	"golang.org/x/sys/unix"
)

// bornBefore reports whether a file was created before t.
func bornBefore(name string, t time.Time) bool {
	var stat unix.Stat_t
	return unix.Lstat(name, &stat) == nil && stat.Btim.Nano() < t.UnixNano()
}
