package tree

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"agent-intercom/internal/fspath"
	"agent-intercom/internal/lazy"
)

// MaxPatterns is how many paths one call may name, once its braces are expanded.
const MaxPatterns = 256

const (
	maxPatternBytes = 1024
	wildcards       = "*?["
	wholeFolder     = "**"
)

// pattern is what a claim covers: the paths below base that match glob. A file has no glob,
// and a folder has wholeFolder.
type pattern struct {
	// base is a real path, in which no character is a wildcard.
	base, glob string
}

func (p pattern) String() string {
	if p.glob == wholeFolder {
		return p.base
	}
	return filepath.Join(p.base, p.glob)
}

// parsePatterns reads files, folders and globs that are absolute or relative to dir.
func parsePatterns(dir string, given []string) (patterns []pattern, err error) {
	for _, text := range given {
		text = strings.TrimSpace(text)
		if text == "" || len(text) > maxPatternBytes {
			return nil, fmt.Errorf("a path must have 1 to %d bytes, which %.60q has not", maxPatternBytes, text)
		}
		start := dir
		if home, err := os.UserHomeDir(); err == nil && (text == "~" || strings.HasPrefix(text, "~/")) {
			start, text = home, "."+text[1:]
		} else if filepath.IsAbs(text) {
			start = "/"
		}
		choices := []string{text}
		if !exists(filepath.Join(start, text)) {
			choices = expandBraces(text, MaxPatterns)
		}
		if len(patterns)+len(choices) > MaxPatterns {
			return nil, fmt.Errorf("that is more than %d paths; name their folder, or use a glob", MaxPatterns)
		}
		for _, choice := range choices {
			p, err := parsePattern(start, choice)
			if err != nil {
				return nil, err
			}
			patterns = append(patterns, p)
		}
	}
	return patterns, nil
}

// parsePattern takes a name that exists as that name, even if it looks like a wildcard.
func parsePattern(start, text string) (pattern, error) {
	base := realPath(start)
	names := slices.DeleteFunc(strings.Split(text, "/"), func(name string) bool { return name == "" || name == "." })
	for len(names) > 0 && (!strings.ContainsAny(names[0], wildcards) || exists(filepath.Join(base, names[0]))) {
		base = realPath(filepath.Join(base, names[0]))
		names = names[1:]
	}
	if strings.HasSuffix(text, "/") || len(names) == 0 && mayBeFolder(base) {
		names = append(names, wholeFolder)
	}
	p := pattern{base: folded(base), glob: folded(strings.Join(names, "/"))}
	switch {
	case slices.Contains(names, ".."):
		return p, fmt.Errorf("%q has .. after a wildcard; write it without", text)
	case strings.ContainsFunc(p.String(), unicode.IsControl):
		return p, fmt.Errorf("%q has a control character; name its folder instead", p)
	}
	return p, nil
}

// notAPath matches what a model may write in place of the end of a path: a list ("a.go, b.go", "*.go *.md"), a place in
// a file ("a.go:12"), a Windows path, a quoted or negated path, a URL or a variable.
var notAPath = lazy.Regexp(`,|\.\w+[ :;#]|\\|^/(["'!]|file:|\$\{?[A-Z]{2})`)

// checkClaimable refuses a pattern that would not reserve what its author meant, who is in dir.
func checkClaimable(p pattern, dir string) error {
	home, _ := os.UserHomeDir() // Without one, only the root is too wide.
	if fspath.Within(folded(realPath(filepath.Join("/", home))), p.base) && p.base != folded(realPath(dir)) {
		return fmt.Errorf("%s would reach into every project; claim something narrower", p)
	}
	existing := p.base
	for !exists(existing) {
		existing = filepath.Dir(existing)
	}
	if notAPath().MatchString(strings.TrimPrefix(p.String(), existing)) {
		return fmt.Errorf("%s does not exist, and does not look like one plain path; give each whole file, folder or glob as an item of its own, or create it first", p)
	}
	return nil
}

// mayBeFolder takes a name that does not exist yet for a file if it has an extension, so that a
// claim on new.go does not clash with one on **/*.md.
func mayBeFolder(path string) bool {
	info, err := os.Stat(path)
	if err != nil {
		return filepath.Ext(path) == ""
	}
	return info.IsDir()
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// literalPart is a text that every path has, if it matches the glob. It rules out most claims at little cost.
func (p pattern) literalPart() (longest string) {
	beforeClasses, _, _ := strings.Cut(p.glob, "[")
	for part := range strings.FieldsFuncSeq(beforeClasses, func(r rune) bool { return r == '*' || r == '?' }) {
		if part = strings.Trim(part, "/"); len(part) > len(longest) {
			longest = part
		}
	}
	return longest
}

// covers reports whether a real, folded path is one of the pattern's.
func (p pattern) covers(path string) bool {
	if !fspath.Within(path, p.base) {
		return false
	}
	matches := p.glob == "" || globsOverlap(globSegments(p.glob), literalSegments(path[len(p.base):]))
	return matches && linkedWorktree(path) == linkedWorktree(p.base)
}

// overlaps reports whether a path could be covered by both patterns.
func (p pattern) overlaps(other pattern) bool {
	outer, inner := p, other
	if len(outer.base) > len(inner.base) {
		outer, inner = inner, outer
	}
	if !fspath.Within(inner.base, outer.base) {
		return false
	}
	if outer.glob != "" && !endsAlike(outer.lastSegment(), inner.lastSegment()) {
		return false // This rules out most pairs, at a fraction of the cost.
	}
	innerSegments := appendSegments(literalSegments(inner.base[len(outer.base):]), inner.glob, true)
	matches := outer.glob == "" && inner.base != outer.base || globsOverlap(globSegments(outer.glob), innerSegments)
	return matches && linkedWorktree(outer.base) == linkedWorktree(inner.base)
}

// lastSegment is what the name of each covered file must match.
func (p pattern) lastSegment() segment {
	text := cmp.Or(p.glob, p.base)
	name := text[strings.LastIndexByte(text, '/')+1:]
	return segment{text: name, wild: p.glob != ""}
}

// includes reports whether all of other is plainly part of p.
func (p pattern) includes(other pattern) bool {
	plainPath := other.glob == "" || other.glob == wholeFolder
	return p == other || (p.glob == wholeFolder || plainPath) && p.covers(other.base)
}
