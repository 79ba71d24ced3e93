// Package show lays peers and mail out for a person. All that others wrote goes through Text, Line or Gist.
package show

import (
	"fmt"
	"strings"

	"agent-intercom/internal/inert"
)

// Text escapes control characters, but for line ends and tabs.
func Text(text string) string { return inert.Text(text) }

// Line escapes those too.
func Line(text string) string { return inert.Line(text) }

// JSON escapes those that encoding/json leaves raw.
func JSON(compact []byte) []byte { return inert.JSON(compact) }

// Gist is Text run together on one line.
func Gist(text string) string { return strings.Join(strings.Fields(Text(text)), " ") }

// Count is a number and a noun with a regular plural.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
