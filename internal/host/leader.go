package host

import (
	"io/fs"
	"net"
	"os"
	"path/filepath"
)

// LeaderSocket finds the socket of the Grok leader that is this process's parent, trying hint first.
// It is empty if the parent is no leader. A variable or a socket alone proves nothing, since an
// in-process session sees both.
func LeaderSocket(hint string) string {
	candidates := []string{hint, os.Getenv("GROK_LEADER_SOCKET")}
	names, _ := fs.Glob(os.DirFS(GrokHome()), "leader*.sock")
	for _, name := range names {
		candidates = append(candidates, filepath.Join(GrokHome(), name))
	}
	for _, path := range candidates {
		if path != "" && listener(path) == os.Getppid() {
			return path
		}
	}
	return ""
}

// listener is the pid of the process behind a Unix socket, or -1.
func listener(path string) (pid int) {
	pid = -1
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: path})
	if err != nil {
		return pid
	}
	defer conn.Close()
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(socket uintptr) { pid = peerPID(int(socket)) })
	}
	return pid
}
