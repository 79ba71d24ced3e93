package evidence

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"agent-intercom/internal/fspath"
)

// protection is a list of globs, in lower case and relative to the root.
type protection []string

// CheckProtect reports the first of the globs that is malformed. Begin does so too.
func CheckProtect(globs []string) error {
	for _, glob := range globs {
		if strings.TrimSpace(glob) == "" || strings.HasPrefix(glob, "!") || !doublestar.ValidatePattern(glob) {
			return fmt.Errorf("protect: %q is not a glob: write it like tests/** or *.lock, with no negation", glob)
		}
	}
	return nil
}

// newProtection reads globs that were written from the point of view of the folder sub in root.
// Where one can be read in several ways, each is protected.
func newProtection(globs []string, root, sub string) (protection, error) {
	if err := CheckProtect(globs); err != nil {
		return nil, err
	}
	literal := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`, `{`, `\{`, `}`, `\}`).Replace
	var p protection
	for _, given := range globs {
		glob, bases := strings.TrimSpace(given), []string{literal(sub), "."}
		if path.IsAbs(glob) {
			glob, _ = below(root, fspath.Resolve(glob))
			bases = []string{"."}
		} else if !strings.Contains(strings.TrimSuffix(glob, "/"), "/") && strings.Trim(glob, "./") != "" {
			bases = []string{"**"}
		}
		count := len(p)
		for _, base := range bases {
			for _, form := range []string{glob, literal(glob), strings.ReplaceAll(glob, `\`, "/")} { // app/[id].tsx is a name too
				if joined := path.Join(base, form); !strings.HasPrefix(joined+"/", "../") {
					p = append(p, strings.ToLower(path.Join(joined, "**")))
				}
			}
		}
		if len(p) == count {
			return nil, fmt.Errorf("protect: %q is outside the project %s: give a path relative to it, with no leading slash", given, root)
		}
	}
	return sortedSet(p), nil
}

func (p protection) matches(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(p, func(glob string) bool {
		return !inCache(name, glob) && doublestar.MatchUnvalidated(glob, name)
	})
}

// mayMatchIn reports whether a folder could hold a protected file.
func (p protection) mayMatchIn(dir string) bool {
	dir = strings.ToLower(dir)
	return slices.ContainsFunc(p, func(glob string) bool {
		base, _ := doublestar.SplitPattern(glob)
		return !inCache(dir, glob) && (base == "." || strings.HasPrefix(dir+"/", base+"/") || strings.HasPrefix(base, dir+"/"))
	})
}

// inCache reports whether name is in a folder that merely running tests or installing packages
// rewrites, and that glob does not spell out.
func inCache(name, glob string) bool {
	for part := range strings.SplitSeq(name, "/") {
		switch part {
		case "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".venv", "node_modules":
			if !strings.Contains(glob, part) {
				return true
			}
		}
	}
	return false
}

// spellsPartOf reports whether a glob names a build folder on the way to name, or name itself.
// Only then is such a folder searched for protected files.
func (p protection) spellsPartOf(name string) bool {
	parts := strings.Split(name, "/")
	spelled := parts[len(parts)-1]
	if i := slices.IndexFunc(parts, IsBuildFolder); i >= 0 {
		spelled = parts[i]
	}
	return slices.ContainsFunc(p, func(glob string) bool { return strings.Contains("/"+glob, "/"+strings.ToLower(spelled)+"/") })
}

// unmatchedGlobs returns those of the globs that match no file of a snapshot.
func unmatchedGlobs(globs []string, root, sub string, files snapshot) []string {
	return slices.DeleteFunc(slices.Clone(globs), func(glob string) bool {
		p, _ := newProtection([]string{glob}, root, sub) // All of them have been checked together.
		for name, e := range files {
			if e.isFile() && p.matches(name) {
				return true
			}
		}
		return false
	})
}
