package sqlite

import (
	"os"
	"syscall"
)

// flush leaves out the file's times, which would cost a journal commit.
func flush(file *os.File) error { return syscall.Fdatasync(int(file.Fd())) }
