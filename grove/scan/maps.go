package scan

import (
	"slices"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/v2/ast"
	extast "github.com/yuin/goldmark/v2/extension/ast"
)

// Map reads an architecture map. The title is its first level-1 heading, or "". The file has an item for each
// paragraph, list item and table row that carries a label: its own, or one inherited from the nearest heading,
// from a heading above that is only labels, from its table's header or from a short lead-in. Legends are left out.
func Map(path string, content []byte) (title string, file File) {
	tidied, formerLines := tidyLists(Text(content))
	blocks, _ := readBlocks(path, tidied)
	file = File{Path: path, Role: RoleMap, Language: markdown}
	var fromHeading []string
	handedDown := map[ast.Node][]string{} // by a header to its table, or a lead-in to what follows
	for i := range blocks {
		b := &blocks[i]
		text := plain(b.text)
		labels := labelsIn(text)
		_, isHeader := b.node.(*extast.TableHeader)
		switch {
		case b.level > 0:
			fromHeading = labels
			if len(labels) == 0 {
				fromHeading = sectionLabels(b.heading)
			}
			if b.level == 1 && title == "" {
				title = text
			}
		case listsLabels(text, labels):
		case isHeader:
			handedDown[b.node.Parent()] = append(handedDown[b.node.Parent()], labels...)
		case isLeadIn(b.node, text):
			handedDown[nextVisible(b.node)] = labels
		case definesLabel(text, b.heading, labels):
		default:
			labels = append(labels, fromHeading...)
			for node := b.node; node != nil; node = node.Parent() {
				labels = append(labels, handedDown[node]...)
			}
			slices.Sort(labels)
			if len(labels) > 0 && !isOnlyLabels(text) && !among(strings.ToLower(strings.TrimSuffix(text, ".")), "none nothing n/a tbd todo") {
				file.Items = append(file.Items, Item{Kind: KindMapBlock, Name: text, Line: formerLines[b.line()], Parent: b.heading, Labels: slices.Compact(labels)})
			}
		}
	}
	return title, file
}

func labelWords(text string) []string {
	text = strings.ReplaceAll(strings.ToLower(text), "observed in code", LabelObserved)
	return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && r != '-' && r != '_' })
}

func isLabel(word string) bool {
	return word == LabelDocumented || word == LabelObserved || word == LabelUntested
}

// labelsIn finds labels as whole words, unless they are denied, as in "no longer untested".
func labelsIn(text string) (labels []string) {
	previous := ""
	for _, word := range labelWords(text) {
		if isLabel(word) && !among(previous, "not longer never nothing") && !slices.Contains(labels, word) {
			labels = append(labels, word)
		}
		previous = word
	}
	return labels
}

func isOnlyLabels(text string) bool {
	return !slices.ContainsFunc(labelWords(text), func(word string) bool { return !isLabel(word) })
}

// sectionLabels returns those of the nearest heading in a trail that is only labels, such as "Untested".
// A title such as "The documented design" says nothing of the sections below it.
func sectionLabels(trail string) []string {
	for _, heading := range slices.Backward(strings.Split(trail, " > ")) {
		if isOnlyLabels(heading) {
			return labelsIn(heading)
		}
	}
	return nil
}

// nextVisible returns the block after node, passing over HTML such as a comment.
func nextVisible(node ast.Node) ast.Node {
	next := node.NextSibling()
	for next != nil && next.Kind() == ast.KindHTMLBlock {
		next = next.NextSibling()
	}
	return next
}

// isLeadIn recognises a short line that introduces a list or a table, and bare labels that introduce a paragraph.
func isLeadIn(node ast.Node, text string) bool {
	hasColon := strings.HasSuffix(text, ":") || strings.HasSuffix(text, "：")
	switch nextVisible(node).(type) {
	case *ast.List, *extast.Table, *ast.Blockquote:
		return hasColon && len(labelWords(text)) <= 8 || isOnlyLabels(text)
	case *ast.Paragraph:
		return hasColon && isOnlyLabels(text)
	}
	return false
}

// listsLabels recognises a legend in one block, such as "Labels: documented, observed-in-code and untested".
// "Label printing (documented, untested)" is none.
func listsLabels(text string, labels []string) bool {
	if len(labels) > 0 && strings.HasPrefix(strings.ToLower(text), "legend:") {
		return true
	}
	beforeBrackets, _, _ := strings.Cut(text, "(")
	namesSeveral := len(labels) == 3 || len(labels) == 2 && len(labelsIn(beforeBrackets)) > 0
	return namesSeveral && slices.ContainsFunc(labelWords(text), func(word string) bool {
		return among(word, "label labels labelled labeled legend means")
	})
}

// evidenceWords are what the definition of a label is made of. They name nothing in a project.
const evidenceWords = `a an the no not any by in of or and it its is are was were has have been be this that there to from for
	but with we i yet means claim claims statement behaviour behavior stated states said says say so written described found
	seen saw read reading directly confirmed verified checked doc docs documentation readme comments code source project s
	repo repository test tests automated covers cover covered covering exercises exercised proves proven exists nothing known`

// definesLabel tells "untested: no test covers it" from "Untested: retries". A heading such as Labels or Legend
// allows a freer wording, but does not decide alone, because it may name a part of the project.
func definesLabel(text, heading string, labels []string) bool {
	if len(labels) == 0 {
		return false
	}
	words := labelWords(text)
	var ofEvidence, ofProject int
	for _, word := range words {
		switch {
		case among(word, evidenceWords):
			ofEvidence++
		case !isLabel(word) && strings.Trim(word, "-") != "":
			ofProject++
		}
	}
	nearest := strings.TrimSpace(strings.ToLower(heading[strings.LastIndex(heading, ">")+1:]))
	if among(nearest, "legend labels key") || strings.HasSuffix(nearest, "evidence labels") {
		return ofProject == 0 || isLabel(words[0]) && ofEvidence >= ofProject
	}
	return isLabel(words[0]) && ofProject == 0
}
