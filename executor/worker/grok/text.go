package grok

import (
	"os"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"
)

const escapeNote = "\n\n(Where a file's name follows an at sign above, a backslash was put between them, so that the file is not attached. " +
	"It is not part of the text. Read the file if you need it.)"

// asText keeps Grok from acting on the characters of a prompt. It runs a leading / as a command,
// and inlines the file that the word after an @ names. Such an @ gets a backslash, which a closing
// note explains to the model. All others stay as they are.
func asText(prompt, cwd string) string {
	var out strings.Builder
	if strings.HasPrefix(strings.TrimSpace(prompt), "/") {
		out.WriteString("Message:\n")
	}
	note := ""
	for {
		before, after, found := strings.Cut(prompt, "@")
		out.WriteString(before)
		if !found {
			return out.String() + note
		}
		out.WriteByte('@')
		previous, _ := utf8.DecodeLastRuneInString(before)
		if inWord := unicode.IsLetter(previous) || unicode.IsDigit(previous) || previous == '_'; !inWord && namesFile(after, cwd) {
			out.WriteByte('\\')
			note = escapeNote
		}
		prompt = after
	}
}

// namesFile reports whether the first word of text is a file, perhaps with a range of lines after a colon.
func namesFile(text, cwd string) bool {
	const longestPath = 4096
	word := strings.TrimLeftFunc(text, unicode.IsSpace)
	word = word[:min(len(word), longestPath)]
	if end := strings.IndexFunc(word, unicode.IsSpace); end >= 0 {
		word = word[:end]
	}
	word = strings.TrimPrefix(word, "@")
	for _, path := range []string{word, word[:max(0, strings.LastIndexByte(word, ':'))]} {
		if !filepath.IsAbs(path) {
			path = cwd + "/" + path
		}
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			return true
		}
	}
	return false
}
