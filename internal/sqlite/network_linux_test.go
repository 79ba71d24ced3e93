package sqlite

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestANetworkFileSystemIsRefusedBeforeAnythingIsWritten(t *testing.T) {
	statfs = func(_ string, fs *unix.Statfs_t) error {
		fs.Type = unix.NFS_SUPER_MAGIC
		return nil
	}
	defer func() { statfs = unix.Statfs }()
	dir := t.TempDir()
	_, err := Open(t.Context(), filepath.Join(dir, "test.db"), Schema{})
	if !errors.Is(err, ErrNetworkDisk) || !strings.Contains(err.Error(), dir+" is on NFS") {
		t.Errorf("got %v", err)
	}
	if files, _ := os.ReadDir(dir); len(files) > 0 {
		t.Errorf("it made %v", files)
	}
}
