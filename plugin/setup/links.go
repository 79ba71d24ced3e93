package setup

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/adrg/xdg"

	"agent-intercom/internal/host"
	"agent-intercom/internal/program"
)

func linkDir() string { return filepath.Join(xdg.Home, ".local", "bin") }

func linkPath(name string) string { return filepath.Join(linkDir(), name) }

func isLinked(name string) bool {
	target, _ := os.Readlink(linkPath(name)) // Anything but a link is not ours.
	return target == filepath.Join(host.BinDir(), name)
}

// linkChanges puts the programs on PATH. It never replaces a file.
func linkChanges() (changes []host.Change) {
	for _, name := range program.Everyday {
		if _, err := os.Lstat(linkPath(name)); err == nil {
			continue
		}
		changes = append(changes, host.Change{Path: linkPath(name), Summary: "link to the program", Apply: func() error {
			if err := os.MkdirAll(linkDir(), 0o755); err != nil {
				return err
			}
			return os.Symlink(filepath.Join(host.BinDir(), name), linkPath(name))
		}})
	}
	return changes
}

// PathNotes says what still keeps the user from starting our programs by name.
func PathNotes() (notes []string) {
	for _, name := range program.Everyday {
		if _, err := os.Lstat(linkPath(name)); err == nil && !isLinked(name) {
			notes = append(notes, fmt.Sprintf("%s is another program and was left alone. Ours is %s.", linkPath(name), filepath.Join(host.BinDir(), name)))
		}
	}
	if !slices.Contains(filepath.SplitList(os.Getenv("PATH")), linkDir()) {
		notes = append(notes, `Add this to your shell's profile: export PATH="$HOME/.local/bin:$PATH"`)
	}
	return notes
}
