package grove

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"agent-intercom/grove/scan"
)

// The limits on input: maxText in bytes, the others in characters.
const (
	maxText    = 2 << 20
	maxTitle   = 300
	maxName    = 100
	maxAuthor  = 256 // the longest intercom address
	maxKey     = 120
	maxURL     = 2000
	maxSearch  = 500
	maxFilter  = 200
	maxExclude = 100 // patterns
	maxWhy     = 1000
)

func checkLength(field, text string, limit int) error {
	if length := utf8.RuneCountInString(text); length > limit {
		return fail(Invalid, "%s has %d characters; shorten it to %d", field, length, limit)
	}
	return checkText(field, text)
}

func checkText(field, text string) error {
	if len(text) > maxText {
		return fail(Invalid, "%s is over the limit of 2 MiB; split it", field)
	}
	if !utf8.ValidString(text) {
		return fail(Invalid, "%s is not UTF-8 text; convert it", field)
	}
	return nil
}

func checkFilled(field, text string) error {
	if strings.TrimSpace(text) == "" {
		return fail(Invalid, "%s must not be empty", field)
	}
	return nil
}

func checkTitle(title string) error {
	return errors.Join(checkFilled("title", title), checkLength("title", title, maxTitle))
}

func checkChoice(field, value string, choices []string) error {
	if !slices.Contains(choices, value) {
		return fail(Invalid, "%s must be one of %s, not %.60q", field, strings.Join(choices, ", "), value)
	}
	return nil
}

// checkFilter is checkChoice for a value that may be left out.
func checkFilter(field, value string, choices []string) error {
	if value == "" {
		return nil
	}
	return checkChoice(field, value, choices)
}

const alphanumeric = "abcdefghijklmnopqrstuvwxyz0123456789"

// isSlug reports whether text is 1 to limit of a-z, 0-9, ".", "_" and "-", starting with a letter or digit.
func isSlug(text string, limit int) bool {
	return text != "" && len(text) <= limit && strings.Contains(alphanumeric, text[:1]) && strings.Trim(text, alphanumeric+"._-") == ""
}

func isNumber(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// ReadText reads a note or a map, however its editor saved it. name is for messages.
func ReadText(name string, from io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(from, maxText+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxText {
		return "", checkText(name, string(data))
	}
	text := string(scan.Text(data))
	if strings.ContainsRune(text, 0) {
		return "", fail(Invalid, "%s is not text; save it as UTF-8", name)
	}
	return text, checkText(name, text)
}

// ReadFile is ReadText for the file at path.
func ReadFile(path string) (string, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fail(NotFound, "there is no file %.500s", path)
	}
	if err != nil {
		return "", fail(IO, "cannot read %.500s: %v", path, errors.Unwrap(err))
	}
	defer file.Close()
	return ReadText(path, file)
}
