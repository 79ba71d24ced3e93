package grove

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"agent-intercom/grove/gaps"
	"agent-intercom/grove/scan"
	"agent-intercom/internal/lazy"
)

// named is the test, the sentence or the whole file that a verdict names.
type named struct {
	name   string
	digest int
	file   string // set for a whole file
}

// reference matches a path with a line, as in "a.py:4", "a.py#L4" and "a.py, line 4", or with a title, as in
// "a.py::title", "a.py > title" and "a.py title". A card gives "path:line title".
var reference = lazy.Regexp(`(?s)^(?:` + pathAndLine + `|` + pathAndTitle + `|` + twoParts + `)$`)

const (
	pathAndLine  = `(.+?)(?::L?|#L|,? \(?lines? )(\d+)\b.*`
	pathAndTitle = `(.+?)::?\s*(.+)`
	twoParts     = `(\S+)\s+(?:> )?(.+)`
)

// parseReference splits what a judge has written. The path is empty if that names no file.
func (j *judging) parseReference(text string) (path string, line int, title string) {
	if path = j.findFile(text); path != "" {
		return path, 0, ""
	}
	if m := reference().FindStringSubmatch(text); m != nil {
		path = j.findFile(m[1] + m[3] + m[5])
		line, _ = strconv.Atoi(m[2]) // There may be none.
		title = m[4] + m[6]
	}
	if path == "" {
		return "", 0, text
	}
	return path, line, title
}

// findFile returns the path from the root of the file that is meant, or "". The end of a path will do if only one scanned file has it.
func (j *judging) findFile(given string) (path string) {
	given = j.relative(strings.Trim(given, "`"))
	if j.files.read(given) != nil {
		return given
	}
	for _, s := range j.comparison.sources {
		if s.mapKey != "" || !strings.HasSuffix(s.Path, "/"+given) {
			continue
		}
		if path != "" {
			return ""
		}
		path = s.Path
	}
	return path
}

// findNamed finds what a judge means. It may be a file that holds no test known to the scan, such as
// a fixture, a doctest or a test in another language.
func (j *judging) findNamed(text string, f gaps.Finding) (named, error) {
	path, line, title := j.parseReference(text)
	isFile := path != ""
	if err := j.loadPath(path); err != nil {
		return named{}, err
	}
	places := j.comparison.placesAt(path, line, title, f.Kind == gaps.ActualUndocumented)
	hasBody := func(at gaps.Place) bool { return digestOf(j.comparison.item(at)) != 0 }
	switch {
	case len(places) > 0 && !slices.ContainsFunc(places, hasBody):
		return named{}, fail(Invalid, "the test %.200q is empty, and a title proves nothing", text)
	case len(places) == 1 && (line > 0 || title != ""), len(places) > 1 && line > 0:
		at := places[len(places)-1] // the innermost
		item := j.comparison.item(at)
		return named{name: fmt.Sprintf("%s:%d %s", j.comparison.sources[at.File].Path, item.Line, Clip(item.Name, 100)), digest: digestOf(item)}, nil
	case isFile && len(places) == 0 && f.Kind != gaps.ActualUndocumented && (j.holdsNoTest(path) || j.comparison.standsAt(f, path, line)):
		return named{}, fail(Invalid, "%.200q holds no test; name the test, not the code or the docs", text)
	case isFile && line <= len(j.files.lines(path)) && (len(places) > 0 || j.files.mentions(path, title)):
		return named{name: path, digest: j.files.digest(path), file: path}, nil
	case len(places) > 1:
		return named{}, fail(Invalid, "%d tests are called %.200q; give one as path:line", len(places), text)
	}
	return named{}, fail(NotFound, "there is no %.200q in %s; give it as path:line", text, j.project.RootPath)
}

// holdsNoTest recognises a module or a document that has no sign of a test, or of a sample that may be run as one.
func (j *judging) holdsNoTest(path string) bool {
	index := slices.IndexFunc(j.comparison.sources, func(s *source) bool { return s.Path == path })
	if index < 0 || j.comparison.sources[index].Role == scan.RoleTest {
		return false
	}
	signs := []string{"assert", "expect(", "def test", ">>>"}
	if j.comparison.sources[index].Role == scan.RoleDoc || filepath.Ext(path) == ".rs" { // Rust runs the samples in both.
		signs = append(signs, "```", "test]")
	}
	text, words := string(j.files.read(path)), " "+strings.Join(scan.Words(path), " ")
	return !containsAny(text, signs...) && !containsAny(words, " test", " spec ", " specs ", " fixture", " example") && !strings.Contains(path, "e2e")
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// standsAt reports whether a path and line are those of the finding's own sentence.
func (c *comparison) standsAt(f gaps.Finding, path string, line int) bool {
	return c.sources[f.File].Path == path && c.item(f.Place).Line == line
}

func (j *judging) relative(path string) string {
	if filepath.IsAbs(path) {
		if relative, err := filepath.Rel(j.project.RootPath, resolved(path)); err == nil {
			return relative
		}
	}
	return filepath.Clean(path)
}

// placesAt returns the tests, or with wantsText the sentences and headings, that fit a path, a line and a title. Each of the three may be left out.
func (c *comparison) placesAt(path string, line int, title string, wantsText bool) (places []gaps.Place) {
	title = strings.ReplaceAll(title, "::", " > ")
	for f := range c.sources {
		s := c.sources[f]
		if path != "" && s.Path != path || wantsText && s.Role != scan.RoleDoc {
			continue
		}
		for i := range s.Items {
			item := &s.Items[i]
			hasLine := line == 0 || cmp.Or(item.Start, item.Line) <= line && line <= cmp.Or(item.End, item.Line)
			hasTitle := title == "" || title == item.Name || title == item.Parent+" > "+item.Name
			if (wantsText || item.Kind == scan.KindTest) && hasLine && hasTitle {
				places = append(places, gaps.Place{File: f, Item: i})
			}
		}
	}
	return places
}
