package scan

import (
	"bytes"
	"strings"

	"github.com/yuin/goldmark/v2/ast"

	"agent-intercom/internal/lazy"
)

// maxContext is the number of characters that are kept of the text before a sentence, and of the text after it.
const maxContext = 160

// introduction returns the text that a block continues: a lead-in to its list, the list item that holds it, or a
// term of a word or two that it defines. It is empty for a block that stands alone.
func introduction(blocks []block, index int) string {
	const farthest = 50 // blocks; a longer list loses its lead-in, and reading stays linear
	node := blocks[index].node
	if item, ok := node.Parent().(*ast.ListItem); ok && node.PreviousSibling() == nil {
		node = item.Parent()
	}
	previous := node.PreviousSibling()
	for i := index - 1; i >= max(0, index-farthest) && blocks[i].level == 0; i-- {
		if blocks[i].node != previous {
			continue
		}
		text := plain(blocks[i].text)
		_, isNested := previous.Parent().(*ast.ListItem)
		if isNested || strings.HasSuffix(text, ":") || countWords(text) < 3 {
			return lastCharacters(text, maxContext)
		}
	}
	return ""
}

// continuation returns the start of the code block or list that follows a block, or "".
func continuation(blocks []block, index int) string {
	b := &blocks[index]
	if b.sample != nil {
		return clip(plain(b.sample[:min(len(b.sample), 4*maxContext)]), maxContext)
	}
	if _, isList := b.node.NextSibling().(*ast.List); isList && index+1 < len(blocks) {
		return clip(plain(blocks[index+1].text), maxContext)
	}
	return ""
}

func lastCharacters(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return "…" + string(runes[len(runes)-limit:])
	}
	return text
}

// optionPair matches "-v, --verbose" and "--verbose (-v)", with any of the usual marks between the two.
var optionPair = lazy.Regexp(`(?:^|[^\w-])(?:` + shortOption + optionJoint + longOption + `|` + longOption + optionJoint + shortOption + `\b)`)

const (
	shortOption = `(-[a-zA-Z])`
	longOption  = `(--[a-zA-Z][\w-]+)`
	optionJoint = "(?:[`*, /|(\\\\]| or )+"
)

// optionPairs returns each short option of a document followed by its long form, joined by spaces.
func optionPairs(text []byte) string {
	var pairs []string
	for line := range bytes.Lines(text) {
		if !bytes.Contains(line, []byte("--")) {
			continue
		}
		if m := optionPair().FindStringSubmatch(string(line[:min(len(line), maxLine)])); m != nil {
			pairs = append(pairs, m[1]+m[4], m[2]+m[3])
		}
	}
	return strings.Join(pairs, " ")
}
