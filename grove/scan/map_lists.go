package scan

import "strings"

// tidyLists rewrites the lists of a map that its author would see, and Markdown would not: a bare "Untested:" directly
// below another list, a list that is indented below one, and bullets pasted from a word processor.
// It may add lines, so it also returns the number that each line had, by its new number.
func tidyLists(text []byte) (tidied []byte, formerLines []int) {
	formerLines = []int{0}
	number, followsLeadIn, indent := 0, false, ""
	for line := range strings.Lines(string(text)) {
		number++
		body := strings.TrimLeft(line, " \t")
		ownIndent := line[:len(line)-len(body)]
		if rest, ok := strings.CutPrefix(body, "•"); ok {
			body = "- " + strings.TrimLeft(rest, " \t")
		}
		switch {
		case strings.TrimSpace(body) == "":
		case ownIndent == "" && isBareLeadIn(body):
			tidied, formerLines = append(tidied, '\n'), append(formerLines, number)
			followsLeadIn, indent = true, ""
		case followsLeadIn && isBullet(body):
			followsLeadIn, indent = false, ownIndent
		case followsLeadIn || ownIndent == "":
			followsLeadIn, indent = false, ""
		}
		tidied = append(tidied, strings.TrimPrefix(ownIndent, indent)+body...)
		formerLines = append(formerLines, number)
	}
	return tidied, formerLines
}

func isBareLeadIn(line string) bool {
	text := strings.Trim(line, "*_` \t\n")
	return !isBullet(line) && strings.HasSuffix(text, ":") && isLabel(strings.ToLower(strings.TrimRight(text, "*_`:")))
}

func isBullet(line string) bool {
	return hasAnyPrefix(line, "- ", "* ", "+ ") || isDigit(line[0]) && hasAnyPrefix(strings.TrimLeft(line, "0123456789"), ". ", ") ")
}
