package evidence

import (
	"time"

	"golang.org/x/sys/unix"
)

// bornBefore reports whether a file was created before t, or last written if the file system does not say.
func bornBefore(name string, t time.Time) bool {
	var stat unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, name, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME|unix.STATX_MTIME, &stat) != nil {
		return false
	}
	born := stat.Btime
	if stat.Mask&unix.STATX_BTIME == 0 {
		born = stat.Mtime
	}
	return time.Unix(born.Sec, int64(born.Nsec)).Before(t)
}
