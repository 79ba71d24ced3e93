package grove

import "strings"

// Expression is all that FTS5 may be asked for a query.
func Expression(text string) string {
	q := parseQuery(text)
	return strings.Join(q.all, " AND ") + q.anyTerm()
}
