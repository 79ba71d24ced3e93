package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// listeningSockets returns the socket files on which the user's programs listen. Linux lists each by the name
// that its program gave, so a relative one is looked for in the project and in the home.
func listeningSockets(project string) (paths []string) {
	table, _ := os.ReadFile("/proc/net/unix") // Only Linux has it.
	for line := range strings.Lines(string(table)) {
		const inodeColumn = 6
		columns := strings.Fields(line)
		if len(columns) <= inodeColumn+1 {
			continue
		}
		_, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " "+columns[inodeColumn]+" "+columns[inodeColumn+1])
		name = columns[inodeColumn+1] + name
		if filepath.IsAbs(name) {
			paths = append(paths, name)
		} else if name[0] != '@' {
			paths = append(paths, filepath.Join(project, name), filepath.Join(home(), name))
		}
	}
	return slices.DeleteFunc(sortedSet(paths), func(path string) bool { return !isSocket(path) })
}

// listeningPorts returns the TCP ports on which the user's programs listen.
func listeningPorts() (ports []string) {
	for _, file := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		table, _ := os.ReadFile(file) // Only Linux has it.
		for line := range strings.Lines(string(table)) {
			const listening = "0A"
			columns := strings.Fields(line)
			if len(columns) < 4 || columns[3] != listening {
				continue
			}
			_, hex, _ := strings.Cut(columns[1], ":")
			if port, err := strconv.ParseUint(hex, 16, 16); err == nil {
				ports = append(ports, strconv.FormatUint(port, 10))
			}
		}
	}
	return sortedSet(ports)
}

// openSockets are the sockets of the user's that have been granted, each by its own path.
func (p *Plan) openSockets() []string {
	return slices.DeleteFunc(p.opened(), func(path string) bool { return !isSocket(path) })
}
