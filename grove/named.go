package grove

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"agent-intercom/grove/gaps"
	"agent-intercom/grove/scan"
)

// named is the test, the sentence or the whole file that a verdict names.
type named struct {
	name   string
	digest int
	file   string // set for a whole file
}

// reference matches path:line, path::title, path:title and "path title". A card gives "path:line title".
var reference = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)^(?:(.+?):(\d+)\b.*|(.+?)::?\s*(.+)|(\S+)\s+(.+))$`)
})

// findNamed finds what a judge means. It may be a file that holds no test known to the scan, such as
// a fixture, a doctest or a test in another language.
func (j *judging) findNamed(text string, f gaps.Finding) (named, error) {
	path, line, title := text, 0, ""
	if m := reference().FindStringSubmatch(text); m != nil && j.files.read(j.relative(text)) == nil {
		path, title = m[1]+m[3]+m[5], m[4]+m[6]
		line, _ = strconv.Atoi(m[2]) // There may be none.
	}
	path = j.relative(path)
	isFile := j.files.read(path) != nil
	if !isFile {
		path, line, title = "", 0, text
	}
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
	case isFile && len(places) == 0 && f.Kind != gaps.ActualUndocumented && j.holdsNoTest(path):
		return named{}, fail(Invalid, "%.200s holds no test; name the test, not the code or the docs", path)
	case isFile && line <= len(j.files.lines(path)) && (len(places) > 0 || j.files.mentions(path, title)):
		return named{name: path, digest: j.files.digest(path), file: path}, nil
	case len(places) > 1:
		return named{}, fail(Invalid, "%d tests are called %.200q; give one as path:line", len(places), text)
	}
	return named{}, fail(NotFound, "there is no %.200q in %s; give it as path:line", text, j.project.RootPath)
}

// holdsNoTest recognises a module or a document that has no sign of a test, or of a sample that may be run as one.
func (j *judging) holdsNoTest(path string) bool {
	isCodeOrDocs := slices.ContainsFunc(j.comparison.sources, func(s *source) bool { return s.Path == path && s.Role != scan.RoleTest })
	text := path + string(j.files.read(path))
	return isCodeOrDocs && !slices.ContainsFunc([]string{"test", "assert", ">>>", "```"}, func(sign string) bool { return strings.Contains(text, sign) })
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

// projectFiles reads each file of a project once, and nothing outside its root.
type projectFiles struct {
	root  string
	texts map[string][]byte
}

func newProjectFiles(root string) *projectFiles { return &projectFiles{root, map[string][]byte{}} }

// read returns nil for what is missing, no regular file, or larger than any text that Grove takes.
func (p *projectFiles) read(path string) []byte {
	if text, ok := p.texts[path]; ok {
		return text
	}
	root, err := os.OpenRoot(p.root)
	if err != nil {
		return nil
	}
	defer root.Close()
	info, err := root.Lstat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxText {
		return nil
	}
	content, err := root.ReadFile(path)
	if err != nil {
		return nil
	}
	p.texts[path] = scan.Text(content)
	return p.texts[path]
}

func (p *projectFiles) lines(path string) []string { return strings.Split(string(p.read(path)), "\n") }

func (p *projectFiles) digest(path string) int { return scan.Digest(p.read(path)) }

func (p *projectFiles) mentions(path, title string) bool {
	return title == gaps.OutsideTests || strings.Contains(string(p.read(path)), title)
}
