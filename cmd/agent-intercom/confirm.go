package main

import (
	"bufio"
	"fmt"
	"io"
	"strings"
)

// confirm asks a question, and reports whether the answer is yes. No answer is a no.
func confirm(answers io.Reader, out io.Writer, question string) bool {
	fmt.Fprintf(out, "%s [y/N] ", question)
	answer, _ := bufio.NewReader(answers).ReadString('\n')
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}
