// Package lazy puts off work that a package would otherwise do at the start of every program that links it.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp is regexp.MustCompile for a package-level variable. It compiles the expression when that is first asked for.
func Regexp(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
