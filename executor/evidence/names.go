package evidence

import (
	"errors"
	"fmt"
	"hash/maphash"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"agent-intercom/internal/excerpt"
	"agent-intercom/internal/fspath"
)

// pathSet is a set of paths below a root.
type pathSet map[string]bool

// covers reports whether the set has name or a folder above it.
func (s pathSet) covers(name string) bool {
	for p := range selfAndParents(name) {
		if s[p] {
			return true
		}
	}
	return s["."]
}

// pathHashes is a set of paths that keeps only their hashes, for when it may hold all of a project's.
type pathHashes map[uint64]struct{}

var pathSeed = maphash.MakeSeed()

func (m pathHashes) add(name string) { m[maphash.String(pathSeed, name)] = struct{}{} }

func (m pathHashes) has(name string) bool {
	_, found := m[maphash.String(pathSeed, name)]
	return found
}

// addWithParents adds a path and the folders that lead to it.
func (m pathHashes) addWithParents(name string) {
	for p := range selfAndParents(name) {
		m.add(p)
	}
}

// selfAndParents yields a relative path and then each folder above it, short of the root.
func selfAndParents(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for name != "" && yield(name) {
			name = name[:max(0, strings.LastIndexByte(name, '/'))]
		}
	}
}

// child joins a folder and a name that are both clean.
func child(dir, name string) string {
	if dir == "." {
		return name
	}
	return dir + "/" + name
}

// below gives the absolute path name relative to root, if it is root or lies in it.
func below(root, name string) (string, bool) {
	rel, err := filepath.Rel(root, name)
	return rel, err == nil && filepath.IsLocal(rel)
}

// addResolved adds those absolute paths that lie in root, as given and as their symlinks lead.
func (s pathSet) addResolved(root string, names ...string) {
	for _, name := range names {
		for _, form := range []string{filepath.Join(fspath.Resolve(filepath.Dir(name)), filepath.Base(name)), fspath.Resolve(name)} {
			if rel, ok := below(root, form); ok {
				s[rel] = true
			}
		}
	}
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return !errors.Is(err, fs.ErrNotExist)
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func unionOfKeys[V any](a, b map[string]V) []string {
	return sortedSet(slices.Collect(maps.Keys(a)), slices.Collect(maps.Keys(b)))
}

// sortedSet sorts names and drops those that repeat.
func sortedSet(lists ...[]string) []string {
	names := slices.Concat(lists...)
	slices.Sort(names)
	return slices.Compact(names)
}

// display makes a name fit for JSON, which would replace bytes that are not UTF-8.
func display(name string) string {
	if utf8.ValidString(name) {
		return name
	}
	return strconv.Quote(name)
}

func displayAll(names []string) []string {
	var shown []string
	for _, name := range names {
		shown = append(shown, display(name))
	}
	return shown
}

// quote writes a name as git does, so that git can read it back and it cannot pose as more of a diff.
func quote(name string) string {
	special := func(r rune) bool {
		return r == utf8.RuneError || r == '"' || r == '\\' || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	}
	if !strings.ContainsFunc(name, special) {
		return name
	}
	quoted := []byte{'"'}
	for _, b := range []byte(name) {
		if i := strings.IndexByte("\"\\\n\t", b); i >= 0 {
			quoted = append(quoted, '\\', `"\nt`[i])
		} else if b < ' ' || b > '~' {
			quoted = fmt.Appendf(quoted, `\%03o`, b)
		} else {
			quoted = append(quoted, b)
		}
	}
	return string(append(quoted, '"'))
}

// listNames names the first few files.
func listNames(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = quote(name)
	}
	return excerpt.List(quoted)
}
