package scan

import (
	"bytes"
	"path"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	extast "github.com/yuin/goldmark/v2/extension/ast"
	"github.com/yuin/goldmark/v2/parser"
)

const maxText = 2000

// block is a heading, a paragraph or a table row, as plain text.
type block struct {
	node    ast.Node
	text    []byte
	pieces  []piece
	level   int    // above 0 for a heading
	heading string // the headings above, joined by " > "
	sample  []byte // the code block that follows, if any
}

// piece is a run of a block's text that stands on one line.
type piece struct {
	start, end, line int
	code, link       bool
	external         bool // a link to another site
}

func (b *block) line() int { return b.pieces[0].line }

func (b *block) write(text []byte, p piece) {
	p.start = len(b.text)
	b.text = append(b.text, text...)
	p.end = len(b.text)
	b.pieces = append(b.pieces, p)
}

// plain returns text with single spaces, clipped.
func plain(text []byte) string {
	return clip(strings.Join(strings.Fields(string(text)), " "), maxText)
}

var markdownParser = sync.OnceValue(func() parser.Parser {
	return parser.New(parser.WithExtensions(extension.NewTableParser(), extension.NewTaskListItemParser()))
})

// readBlocks returns the blocks of a document that have any words, and its code blocks.
func readBlocks(name string, text []byte) (blocks []block, code [][]byte) {
	if strings.EqualFold(path.Ext(name), ".rst") {
		text = fromRST(text)
	}
	text = withoutFrontMatter(bytes.ReplaceAll(text, []byte("\u00a0"), []byte(" ")))
	lines := lineCounter{text: text}
	var trail [7]string
	heading := ""
	_ = ast.Walk(markdownParser().Parse(text), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.CodeBlock:
			code = append(code, node.Value.Bytes(text))
			if last := len(blocks) - 1; last >= 0 && blocks[last].node == node.PreviousSibling() {
				blocks[last].sample = code[len(code)-1]
			}
		case *ast.Heading, *ast.Paragraph, *extast.TableHeader, *extast.TableRow:
			b := block{node: node, heading: heading}
			b.flatten(node, &lines, piece{})
			if !bytes.ContainsFunc(b.text, unicode.IsLetter) {
				return ast.WalkSkipChildren, nil
			}
			if h, ok := node.(*ast.Heading); ok {
				clear(trail[h.Level:])
				b.level, b.heading = h.Level, joinHeadings(trail[:])
				trail[h.Level] = clip(plain(b.text), 160)
				heading = joinHeadings(trail[:])
			}
			blocks = append(blocks, b)
			return ast.WalkSkipChildren, nil
		}
		return ast.WalkContinue, nil
	})
	return blocks, code
}

func joinHeadings(trail []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(trail), func(h string) bool { return h == "" }), " > ")
}

// flatten appends the text below node, without markup, images or bare addresses.
func (b *block) flatten(node ast.Node, lines *lineCounter, style piece) {
	// The parser rewrites text in a table that has an escaped pipe, and that text has no position of its own.
	blockStart := max(b.node.Pos(), 0)
	for child := range node.Children() {
		switch child := child.(type) {
		case *ast.Text:
			style.line = lines.at(max(child.Pos(), child.Value.Index().Start, blockStart))
			b.write([]byte(child.Value.Value(lines.text)), style)
			if child.SoftLineBreak() || child.HardLineBreak() {
				b.text = append(b.text, ' ')
			}
		case *ast.CodeSpan:
			b.write([]byte(child.Value.Value(lines.text)), piece{line: lines.at(max(child.Pos(), blockStart)), code: true, link: style.link})
		case *ast.Link:
			b.flatten(child, lines, piece{link: true, external: child.Reference == nil && strings.HasPrefix(child.Destination.Value(lines.text), "http")})
		case *extast.TableCell:
			if len(b.text) > 0 && child.HasChildren() {
				b.text = append(b.text, "; "...)
			}
			b.flatten(child, lines, style)
		case *ast.RawHTML:
			if bytes.HasPrefix(child.Value.Bytes(lines.text), []byte("<br")) {
				b.text = append(b.text, ' ')
			}
		case *ast.Image, *ast.AutoLink:
		default:
			b.flatten(child, lines, style)
		}
	}
}

// withoutFrontMatter blanks a leading YAML or TOML block, and keeps the numbers of the lines after it.
func withoutFrontMatter(text []byte) []byte {
	fence, end := "", 0
	for line := range bytes.Lines(text) {
		end += len(line)
		switch trimmed := string(bytes.TrimRight(line, " \t\n")); {
		case fence == "" && (trimmed == "---" || trimmed == "+++"):
			fence = trimmed
		case fence == "":
			return text
		case trimmed == fence || trimmed == "...":
			return append(bytes.Repeat([]byte("\n"), bytes.Count(text[:end], []byte("\n"))), text[end:]...)
		}
	}
	return text
}

// sentence is a part of a block.
type sentence struct {
	text    string
	line    int
	code    []byte // its code spans, one a line
	leadsIn bool
	command bool // most of it is code of several words
	linked  bool // most of it is the text of links, or it is an entry in a catalogue of other sites
}

// sentences splits a block. A table row stays whole, because its cells explain each other.
func (b *block) sentences() []sentence {
	_, isParagraph := b.node.(*ast.Paragraph)
	var (
		all           []sentence
		current       sentence
		start, linked int
	)
	finish := func(end int) {
		current.text, current.linked = plain(b.text[start:end]), 3*linked > 2*(end-start) || b.isCatalogueEntry()
		current.command = bytes.Count(current.code, []byte(" ")) >= 2 && current.code[0] != '-' && !strings.Contains(current.text, ": ") &&
			3*len(Words(string(current.code))) > 2*len(Words(current.text))
		current.leadsIn = strings.HasSuffix(current.text, ":") || strings.HasSuffix(current.text, "：")
		all = append(all, current)
		current, start, linked = sentence{}, end, 0
	}
	for _, p := range b.pieces {
		if p.code {
			current.code = append(append(current.code, b.text[p.start:p.end]...), '\n')
		}
		for at := p.start; at < p.end; {
			r, size := utf8.DecodeRune(b.text[at:])
			at += size
			if current.line == 0 && !unicode.IsSpace(r) {
				current.line = p.line
			}
			if p.link {
				linked += size
			} else if isParagraph && !p.code && endsSentence(b.text[start:at], b.text[at:]) {
				finish(at)
			}
		}
	}
	finish(len(b.text))
	// A paragraph that breaks off before a list or a code block leads into it, colon or not.
	if next := b.node.NextSibling(); next != nil && b.node.Parent().Kind() == ast.KindDocument && next.Kind() != ast.KindParagraph && next.Kind() != ast.KindHeading {
		last := &all[len(all)-1]
		last.leadsIn = last.leadsIn || strings.TrimRight(last.text, ".!。)") == last.text
	}
	return all
}

// isCatalogueEntry recognises "[name](address): what it is" in a list or a table.
func (b *block) isCatalogueEntry() bool {
	_, inList := b.node.Parent().(*ast.ListItem)
	return b.pieces[0].external && (inList || b.node.Kind() == extast.KindTableRow)
}

func endsSentence(before, after []byte) bool {
	last, size := utf8.DecodeLastRune(before)
	if last >= utf8.RuneSelf && last != '”' {
		return unicode.Is(unicode.Sentence_Terminal, last)
	}
	if len(after) == 0 || after[0] != ' ' {
		return false
	}
	if strings.ContainsRune(`)"”`, last) {
		before = before[:len(before)-size]
		last, _ = utf8.DecodeLastRune(before)
	}
	if last != '.' {
		return last == '!' || last == '?'
	}
	word := bytes.TrimLeft(before[bytes.LastIndexByte(before, ' ')+1:], "(")
	switch strings.ToLower(string(word)) {
	case "e.g.", "i.e.", "eg.", "ie.", "vs.", "cf.", "ex.", "approx.", "incl.", "...":
		return false
	case "etc.":
		return len(after) > 1 && isUpper(after[1])
	}
	return true
}

func (r *reader) readDoc(file *File, text []byte) {
	blocks, code := readBlocks(file.Path, text)
	title := "" // of a README, where it names the project and not a section
	for i := range blocks {
		b := &blocks[i]
		if b.level > 0 {
			heading := Item{Kind: KindHeading, Name: plain(b.text), Line: b.line(), Level: b.level, Parent: b.heading}
			if names := namesIn(b.sentences()[0]); len(names) > 0 && strings.HasPrefix(heading.Name, names[0]) && i > 0 {
				heading.Words = strings.Join(names, " ")
			}
			if len(file.Items) == 0 && b.level == 1 && strings.HasPrefix(strings.ToLower(path.Base(file.Path)), "readme") {
				title = heading.Name
			}
			file.Items = append(file.Items, heading)
			continue
		}
		if _, isHeader := b.node.(*extast.TableHeader); isHeader {
			continue
		}
		place := placeOf(file.Path, strings.TrimPrefix(strings.TrimPrefix(b.heading, title), " > "))
		sentences := b.sentences()
		for n, s := range sentences {
			if countWords(s.text) < 3 || isLicence(s.text) {
				code = append(code, s.code) // too short to be a claim, but it may name a module
				continue
			}
			names := namesIn(s)
			item := Item{Kind: KindSentence, Name: s.text, Line: s.line, Parent: b.heading, Words: strings.Join(names, " ")}
			item.Class, item.Reason = classify(s, names, place)
			if n == 0 {
				item.Before = introduction(blocks, i)
			} else {
				item.Before = clip(sentences[n-1].text, maxContext)
			}
			if n == len(sentences)-1 {
				item.After = continuation(blocks, i)
			}
			file.Items = append(file.Items, item)
		}
	}
	for _, text := range code {
		r.words.split(text, true)
	}
	file.Words = r.words.take()
	file.Options = optionPairs(text)
}

// countWords counts two characters as a word in scripts that have no spaces.
func countWords(text string) int {
	count := len(strings.Fields(text))
	if count < 7 {
		return max(count, len(slices.DeleteFunc(Words(text), func(word string) bool { return word[0] < 0xE0 })))
	}
	return count
}
