package evidence

import (
	"errors"
	"io"
	"os"
	"path"

	"golang.org/x/sys/unix"
)

// descriptor is an open regular file. It spares the system calls with which os.File tries to join
// the poller, and which double the time that thousands of small files take.
type descriptor int

func openAt(folder *os.File, base string, flags int, mode uint32) (descriptor, error) {
	for {
		fd, err := unix.Openat(int(folder.Fd()), base, flags|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, mode)
		if !errors.Is(err, unix.EINTR) {
			return descriptor(fd), err
		}
	}
}

func (d descriptor) Read(p []byte) (int, error) {
	for {
		n, err := unix.Read(int(d), p)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return 0, err
		case n == 0 && len(p) > 0:
			return 0, io.EOF
		default:
			return n, nil
		}
	}
}

func (d descriptor) Write(p []byte) (written int, err error) {
	for written < len(p) {
		n, err := unix.Write(int(d), p[written:])
		if err != nil && !errors.Is(err, unix.EINTR) {
			return written, err
		}
		written += max(n, 0)
	}
	return written, nil
}

func (d descriptor) Close() error { return unix.Close(int(d)) }

// folderReader opens files below a root. It keeps the last folder open, since files come in order.
type folderReader struct {
	root   *os.Root
	name   string
	folder *os.File
}

// enter returns the open folder, which is valid until the next call.
func (r *folderReader) enter(dir string) (*os.File, error) {
	if r.folder != nil && r.name == dir {
		return r.folder, nil
	}
	r.close()
	folder, err := r.root.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	r.name, r.folder = dir, folder
	return folder, nil
}

func (r *folderReader) open(name string) (descriptor, error) {
	folder, err := r.enter(path.Dir(name))
	if err != nil {
		return 0, err
	}
	return openAt(folder, path.Base(name), unix.O_RDONLY, 0)
}

func (r *folderReader) close() {
	if r.folder != nil {
		_ = r.folder.Close() // Nothing was written through it.
		r.folder = nil
	}
}
