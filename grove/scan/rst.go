package scan

import (
	"bytes"
	"strings"
)

// fromRST rewrites, line for line, the parts of reStructuredText that Markdown would misread: underlines other
// than = and -, overlines, directives, literal blocks and roles.
func fromRST(text []byte) []byte {
	lines := strings.Split(string(text), "\n")
	var styles []byte
	literalBelow := -1 // lines indented deeper than this are code
	for i, line := range lines {
		body := strings.TrimSpace(line)
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		switch {
		case body == "":
			continue
		case literalBelow >= 0 && indent > literalBelow:
			lines[i] = "        " + body
			continue
		}
		literalBelow = -1
		switch {
		case len(body) >= 3 && strings.ContainsAny(body[:1], "=-~^\"'`#*+") && strings.Trim(body, body[:1]) == "":
			lines[i] = ""
			if i > 0 && strings.TrimSpace(lines[i-1]) != "" {
				if bytes.IndexByte(styles, body[0]) < 0 {
					styles = append(styles, body[0])
				}
				lines[i-1] = strings.Repeat("#", min(6, bytes.IndexByte(styles, body[0])+1)) + " " + strings.TrimSpace(lines[i-1])
			}
		case strings.HasPrefix(body, ".. ") || body == "..":
			lines[i] = ""
			if !hasAnyPrefix(body, ".. note", ".. warning", ".. important", ".. tip", ".. caution", ".. admonition") {
				literalBelow = indent
			}
		case strings.HasPrefix(body, ">>>"):
			lines[i] = "        " + body
		default:
			if strings.HasSuffix(body, "::") {
				body, literalBelow = body[:len(body)-1], indent
			}
			lines[i] = withoutRoles(body)
		}
	}
	return []byte(strings.Join(lines, "\n"))
}

// withoutRoles turns :func:`~name` and the link `name`_ into `name`.
func withoutRoles(line string) string {
	parts := strings.Split(line, ":`")
	for i, part := range parts[:len(parts)-1] {
		parts[i] = strings.TrimRight(part, "abcdefghijklmnopqrstuvwxyz:")
	}
	return strings.ReplaceAll(strings.ReplaceAll(strings.Join(parts, "`"), "`~", "`"), "`_ ", "` ")
}
