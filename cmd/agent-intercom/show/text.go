// Package show lays peers and mail out for a person. All that others wrote goes through package inert.
package show

import (
	"fmt"
	"strings"

	"agent-intercom/internal/inert"
)

// Gist is escaped text, run together on one line.
func Gist(text string) string { return strings.Join(strings.Fields(inert.Text(text)), " ") }

// Count is a number and a noun with a regular plural.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
