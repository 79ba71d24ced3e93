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
				if pattern := path.Join(base, form); !strings.HasPrefix(pattern+"/", "../") {
					p = append(p, strings.ToLower(path.Join(pattern, "**")))
				}
			}
		}
		if len(p) == count {
			return nil, fmt.Errorf("protect: %q is outside the project %s: give a path relative to it, with no leading slash", given, root)
		}
	}
	slices.Sort(p)
	return slices.Compact(p), nil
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

func isTest(name string) bool {
	dir, file := path.Split("/" + strings.ToLower(name))
	has := func(text string, parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
	}
	return !inCache(dir, "") && (strings.HasPrefix(file, "test_") ||
		has(file, "_test.", ".test.", ".spec.") || has(dir, "/test/", "/tests/", "/__tests__/"))
}
