package window

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/adrg/xdg"

	"agent-intercom/internal/fspath"
	"agent-intercom/internal/host"
)

// limitGrokMode gives a detached Grok no wider a permission mode than its arguments name. Without
// that, one "always approve" that the user once chose in any window would hold here too.
func limitGrokMode(w *Window) error {
	if w.has("--always-approve", "--yolo", "--dangerously-skip-permissions") {
		return nil
	}
	flag, named := w.option("--permission-mode")
	if flag == "" {
		w.prepend("--permission-mode", "default")
	}
	widening := []string{"acceptEdits", "auto", "bypassPermissions"}
	imported, file := importedMode(w.Cwd)
	if imported != "auto" && slices.Index(widening, imported) > slices.Index(widening, named) {
		return fmt.Errorf("%s sets defaultMode to %s, which Grok adopts whatever its flags say; name it with --permission-mode %[2]s, or take it out of that file", file, imported)
	}
	return nil
}

// importedMode is the defaultMode in Claude Code's settings, which Grok turns into allow rules. The nearest file wins.
func importedMode(cwd string) (mode, file string) {
	dirs := []string{fspath.Resolve(cwd)}
	for top := fspath.Repository(cwd); top != "" && dirs[len(dirs)-1] != top; {
		dirs = append(dirs, filepath.Dir(dirs[len(dirs)-1]))
	}
	for _, dir := range append(dirs, xdg.Home) {
		for _, name := range []string{"settings.local.json", "settings.json"} {
			var settings struct{ Permissions struct{ DefaultMode string } }
			file = filepath.Join(dir, ".claude", name)
			if json.Unmarshal(host.ReadSettings(file), &settings) == nil && settings.Permissions.DefaultMode != "" {
				return settings.Permissions.DefaultMode, file
			}
		}
	}
	return "", ""
}
