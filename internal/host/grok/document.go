package grok

import (
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// document is valid TOML, edited as text so that comments and layout survive. Each edit returns the new text.
type document struct {
	text    string
	newline string
	entries []entry // in the order of the text
}

type span struct{ start, end int }

// entry is a table's header, or a key with its value.
type entry struct {
	span
	path     string // the full dotted key
	table    string // the table in which the key is written
	isHeader bool
	elements []span // of an array
}

func parse(text string) document {
	doc := document{text: text, newline: "\n"}
	if strings.Contains(text, "\r\n") {
		doc.newline = "\r\n"
	}
	var parser unstable.Parser
	parser.Reset([]byte(text))
	for table := ""; parser.NextExpression(); {
		node := parser.Expression()
		if node.Kind == unstable.KeyValue {
			doc.addKey(node, table)
			continue
		}
		table = keyPath("", node)
		doc.entries = append(doc.entries, entry{span: doc.lines(spanOf(node.Child())), path: table, isHeader: true})
	}
	return doc
}

func (d *document) addKey(node *unstable.Node, table string) {
	e, value := entry{span: spanOf(node), path: keyPath(table, node), table: table}, node.Value()
	for item := value.Child(); item != nil && value.Kind == unstable.Array; item = item.Next() {
		element := spanOf(item)
		if item.Kind == unstable.InlineTable { // its range is only the opening brace
			for field := item.Child(); field != nil; field = field.Next() {
				element.end = spanOf(field).end
			}
			element.end += strings.Index(d.text[element.end:], "}") + 1
		}
		e.elements = append(e.elements, element)
	}
	d.entries = append(d.entries, e)
	for field := value.Child(); field != nil && value.Kind == unstable.InlineTable; field = field.Next() {
		d.addKey(field, e.path)
	}
}

func spanOf(node *unstable.Node) span {
	return span{int(node.Raw.Offset), int(node.Raw.Offset + node.Raw.Length)}
}

func keyPath(table string, node *unstable.Node) string {
	for key := node.Key(); key.Next(); {
		table += "." + string(key.Node().Data)
	}
	return strings.TrimPrefix(table, ".")
}

// find returns the first entry with that path, or the zero entry.
func (d document) find(path string) entry {
	return d.first(func(e entry) bool { return e.path == path })
}

func (d document) firstIn(table string) entry {
	return d.first(func(e entry) bool { return e.table == table })
}

func (d document) first(match func(entry) bool) entry {
	if i := slices.IndexFunc(d.entries, match); i >= 0 {
		return d.entries[i]
	}
	return entry{}
}

// lines widens s to whole lines, with the last one's end.
func (d document) lines(s span) span {
	rest, _, found := strings.Cut(d.text[s.end:], "\n")
	s.end += len(rest)
	if found {
		s.end++
	}
	return span{strings.LastIndex(d.text[:s.start], "\n") + 1, s.end}
}

func (d document) insert(at int, text string) string { return d.text[:at] + text + d.text[at:] }

// insertLines inserts at the start of a line, or at the end of the text.
func (d document) insertLines(at int, lines ...string) string {
	if at > 0 && d.text[at-1] != '\n' {
		return d.insert(at, d.newline+strings.Join(lines, d.newline))
	}
	return d.insert(at, strings.Join(lines, d.newline)+d.newline)
}

func (d document) addTable(header string, lines ...string) string {
	lines = append([]string{header}, lines...)
	if d.text != "" {
		lines = append([]string{""}, lines...)
	}
	return d.insertLines(len(d.text), lines...)
}

// addElement puts an element first in the array at key in a top-level table, and makes either if need be.
func (d document) addElement(table, key, element string) string {
	array, parent := d.find(table+"."+key), d.find(table)
	dotted := d.first(func(e entry) bool { return !e.isHeader && e.table == "" && strings.HasPrefix(e.path, table+".") })
	assignment := key + " = [" + element + "]"
	switch {
	case len(array.elements) > 0:
		first := array.elements[0]
		line := d.lines(first)
		if indent := d.text[line.start:first.start]; strings.TrimSpace(indent) == "" {
			open := array.start + strings.Index(d.text[array.start:], "[")
			return d.insertLines(d.lines(span{open, open}).end, indent+element+",")
		}
		return d.insert(first.start, element+", ")
	case array.path != "":
		return d.insert(array.end-len("]"), element)
	case parent.isHeader:
		return d.insertLines(parent.end, assignment)
	case parent.path != "":
		if sibling := d.firstIn(table); sibling.path != "" {
			return d.insert(sibling.start, assignment+", ")
		}
		return d.insert(parent.end-len("}"), assignment)
	case dotted.path != "":
		return d.insertLines(d.lines(dotted.span).start, table+"."+assignment)
	default:
		return d.addTable("["+table+"]", assignment)
	}
}

// removeElement removes an element of an array, which may be written as a series of tables.
func (d document) removeElement(path string, index int) string {
	if array := d.find(path); !array.isHeader {
		return d.cut(array.elements[index])
	}
	var tables []span
	for _, e := range d.entries {
		if e.path == path {
			tables = append(tables, e.span)
		} else if e.table == path {
			tables[len(tables)-1].end = d.lines(e.span).end
		}
	}
	return d.cutTable(tables[index])
}

// removeKey removes a key of a top-level table, and with its last key the table's header.
func (d document) removeKey(table, key string) string {
	d = parse(d.cut(d.find(table + "." + key).span))
	header := d.find(table)
	if header.isHeader && !strings.Contains(d.text[header.start:header.end], "#") && d.firstIn(table).path == "" {
		return d.cutTable(header.span)
	}
	return d.text
}

// cut removes s with the comma after it, and its line if nothing else is on it.
func (d document) cut(s span) string {
	if rest, found := strings.CutPrefix(strings.TrimLeft(d.text[s.end:], " \t\r\n"), ","); found {
		s.end = len(d.text) - len(strings.TrimPrefix(rest, " "))
	}
	if line := d.lines(s); strings.TrimSpace(d.text[line.start:s.start]+d.text[s.end:line.end]) == "" {
		return d.cutLines(line)
	}
	return d.text[:s.start] + d.text[s.end:]
}

// cutTable removes whole lines and the blank line before them.
func (d document) cutTable(s span) string {
	if strings.HasSuffix(d.text[:s.start], d.newline+d.newline) {
		s.start -= len(d.newline)
	}
	return d.cutLines(s)
}

// cutLines undoes insertLines.
func (d document) cutLines(s span) string {
	if d.text[s.end-1] != '\n' {
		return strings.TrimSuffix(d.text[:s.start], d.newline)
	}
	return d.text[:s.start] + d.text[s.end:]
}
