package scan

import (
	"bytes"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	golang     = "go"
	python     = "python"
	rust       = "rust"
	typescript = "typescript"
	javascript = "javascript"
	markdown   = "markdown"
)

// identify gives a file its role and language by its path alone. The role is empty if it is not to be read.
func identify(name string) File {
	dir, base := path.Split(strings.ToLower(name))
	ext := path.Ext(base)
	stem := strings.TrimSuffix(base, ext)
	under := func(folder string) bool { return strings.Contains("/"+dir, "/"+folder+"/") }
	endsIn := func(suffix string) bool { return strings.HasSuffix(stem, suffix) }
	code := func(language string, isTest bool) File {
		if isTest {
			return File{Path: name, Role: RoleTest, Language: language}
		}
		return File{Path: name, Role: RoleModule, Language: language}
	}
	testName := endsIn("_test") || endsIn("_tests") || stem == "tests"
	isScriptTest := func() bool {
		return isScriptTestName(stem) || under("__tests__") || under("test") || under("tests") || under("spec") && endsIn("spec")
	}
	switch ext {
	case ".go":
		return code(golang, endsIn("_test"))
	case ".py":
		return code(python, testName || strings.HasPrefix(stem, "test_") || stem == "conftest" || dir == "" && stem == "test")
	case ".rs":
		return code(rust, testName || under("tests"))
	case ".ts", ".tsx", ".mts", ".cts":
		return code(typescript, isScriptTest())
	case ".js", ".jsx", ".mjs", ".cjs":
		return code(javascript, isScriptTest())
	}
	isMarkup := ext != ".txt" && IsDocument(base)
	switch {
	case (isMarkup || ext == "" || ext == ".txt") && isDocName(stem),
		isMarkup && (among(stem, manualNames) || slices.ContainsFunc(manualFolders, under)):
		return File{Path: name, Role: RoleDoc, Language: markdown}
	case ext == "" && under("bin"):
		return code("", false) // its first line will tell
	}
	return File{}
}

// Where projects keep their manuals.
const manualNames = "usage guide manual api faq"

var manualFolders = []string{"doc", "docs", "documentation", "guide", "guides", "manual"}

// isScriptTestName recognises test.js, test.node.js, test-cart.js, cart_test.ts, cart.spec.browser.ts and the like.
// It passes over spec.ts and hit-test.ts, which are as likely to be modules.
func isScriptTestName(stem string) bool {
	parts := strings.Split(stem, ".")
	return among(parts[0], "test tests") || hasAnyPrefix(stem, "test-", "test_") || strings.HasSuffix(stem, "_test") ||
		slices.ContainsFunc(parts[1:], func(part string) bool { return among(part, "test tests spec test-d e2e-spec cy") })
}

// IsDocument reports whether name has the extension of Markdown, reStructuredText or plain text.
func IsDocument(name string) bool {
	return among(strings.ToLower(path.Ext(name)), ".md .markdown .mdown .mkd .mkdn .mdx .rst .txt")
}

func isDocName(stem string) bool {
	return isHistory(stem) || hasAnyPrefix(stem, "readme", "contributing", "architecture", "design")
}

func isHistory(stem string) bool { return hasAnyPrefix(stem, "changelog", "changes", "history") }

func hasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// reader parses one file after another, reusing its buffers.
type reader struct {
	raw, text []byte
	code      source
	words     wordSet
}

// parse fills in the file from its content, and reports whether that was text.
func (r *reader) parse(file *File, content []byte) bool {
	text := r.decode(content)
	if bytes.IndexByte(text[:min(len(text), 4096)], 0) >= 0 {
		return false
	}
	if file.Language == "" {
		file.Language = interpreter(text)
	}
	if file.Role == RoleDoc {
		r.readDoc(file, text)
	} else if file.Language != "" {
		r.readCode(file, text)
	}
	return true
}

// interpreter returns the language of a script, or "" if that is none of ours.
func interpreter(text []byte) string {
	switch line, _, _ := bytes.Cut(text, []byte("\n")); {
	case !bytes.HasPrefix(line, []byte("#!")):
	case bytes.Contains(line, []byte("python")):
		return python
	case bytes.Contains(line, []byte("node")):
		return javascript
	}
	return ""
}

// decode returns UTF-8 with no byte-order mark and with \n for every line end.
func (r *reader) decode(content []byte) []byte {
	// Neither transformer fails: a UTF-16 decoder replaces what it cannot read.
	r.text, _, _ = transform.Append(unicode.BOMOverride(transform.Nop), slices.Grow(r.text[:0], len(content)), content)
	if bytes.IndexByte(r.text, '\r') < 0 {
		return r.text
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(r.text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
}

// Text returns a file's content as a scan reads it, so that line numbers agree.
func Text(content []byte) []byte { return new(reader).decode(content) }

// clip returns text as valid UTF-8 of at most limit characters.
func clip(text string, limit int) string {
	if !utf8.ValidString(text) {
		text = strings.ToValidUTF8(text, "\uFFFD")
	}
	if len(text) > limit {
		for at := range text {
			limit--
			if limit < 0 {
				return text[:at]
			}
		}
	}
	return text
}

// lineCounter turns offsets into line numbers, in time proportional to the distance between them.
type lineCounter struct {
	text         []byte
	offset, line int
}

func (c *lineCounter) at(offset int) int {
	if offset >= c.offset {
		c.line += bytes.Count(c.text[c.offset:offset], []byte("\n"))
	} else {
		c.line -= bytes.Count(c.text[offset:c.offset], []byte("\n"))
	}
	c.offset = offset
	return c.line + 1
}
