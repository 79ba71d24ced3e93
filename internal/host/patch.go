package host

import "strings"

// PatchPaths are the files that a patch in OpenAI's apply_patch format adds, changes, deletes or moves.
func PatchPaths(cwd, patch string) (paths []string) {
	for line := range strings.Lines(patch) {
		for _, heading := range []string{"*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"} {
			if path, found := strings.CutPrefix(strings.TrimSpace(line), heading); found {
				paths = append(paths, Absolute(cwd, strings.TrimSpace(path)))
			}
		}
	}
	return paths
}
