package evidence

import (
	"strings"
	"sync"

	"agent-intercom/internal/lazy"
)

// Every program that shows jobs links this package, and few of their runs need its patterns. So
// each is built when it is first used.

// pattern returns a function that reports whether a text matches a regular expression.
func pattern(expression string) func(text string) bool {
	compiled := lazy.Regexp(expression)
	return func(text string) bool { return compiled().MatchString(text) }
}

// oneOf returns a function that reports whether a word is in a list, which white space separates.
func oneOf(list string) func(word string) bool {
	set := sync.OnceValue(func() map[string]bool {
		words := map[string]bool{}
		for word := range strings.FieldsSeq(list) {
			words[word] = true
		}
		return words
	})
	return func(word string) bool { return set()[word] }
}
