package run

import (
	"strings"

	"agent-intercom/executor"
	"agent-intercom/executor/worker"
)

const marker = "NEEDS_ADVISOR"

// markedQuestion finds a question in Grok's closing message: the marker at the start of a line,
// perhaps in bold or as a heading, and all that follows it. A quotation in a code block is not one.
func markedQuestion(message string) (executor.Question, bool) {
	fenced := false
	for rest := message; rest != ""; {
		line, _, _ := strings.Cut(rest, "\n")
		if strings.HasPrefix(strings.TrimSpace(line), "```") {
			fenced = !fenced
		}
		if after, ok := strings.CutPrefix(strings.TrimLeft(rest, " #*_"), marker); ok && !fenced && !strings.HasPrefix(line, "* ") {
			if text, ok := strings.CutPrefix(strings.TrimLeft(after, "*_"), ":"); ok {
				text = strings.TrimSpace(strings.TrimLeft(text, "*_"))
				if text == "" { // The question came first.
					text = strings.TrimSpace(message)
				}
				return executor.Question{Text: text, Options: listItems(text)}, true
			}
		}
		rest = strings.TrimPrefix(rest[len(line):], "\n")
	}
	return executor.Question{}, false
}

// listItems are the lines that open with "-", "*", "1." or "A)".
func listItems(text string) []string {
	var items []string
	for line := range strings.Lines(text) {
		bullet, item, _ := strings.Cut(strings.TrimSpace(line), " ")
		if item != "" && (bullet == "-" || bullet == "*" || len(bullet) == 2 && strings.ContainsAny(bullet[1:], ".)")) {
			items = append(items, strings.TrimSpace(item))
		}
	}
	return items
}

// askedQuestion makes one question of those in a call of ask_user_question, since one answer serves them all.
func askedQuestion(questions []worker.Question) executor.Question {
	var texts, options []string
	for _, asked := range questions {
		q := executor.Question{Text: asked.Text}
		if asked.MultiSelect {
			q.Text += " (Several may apply.)"
		}
		for _, option := range asked.Options {
			q.Options = append(q.Options, strings.TrimSuffix(option.Label+": "+option.Description, ": "))
		}
		if len(questions) == 1 {
			return q
		}
		texts, options = append(texts, q.String()), append(options, q.Options...)
	}
	return executor.Question{Text: strings.Join(texts, "\n\n"), Options: options}
}
