// Package jsonlist edits one list in a user's JSON settings, and leaves the rest of the text as it is, comments included.
package jsonlist

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tailscale/hujson"
)

const byteOrderMark = "\ufeff"

// List is the list that a path of member names leads to.
type List struct {
	mark     string
	document hujson.Value
	pointer  string
	// Items are the list's elements as plain JSON, as they were when it was opened.
	Items []json.RawMessage
}

// Open finds a list in text, which may be blank. What is missing on the way to it is made, and shows in Text.
func Open(text string, path ...string) (*List, error) {
	l := &List{}
	if strings.HasPrefix(text, byteOrderMark) {
		l.mark, text = byteOrderMark, text[len(byteOrderMark):]
	}
	if strings.TrimSpace(text) == "" {
		text = "{}\n"
	}
	var err error
	l.document, err = hujson.Parse([]byte(text))
	if err != nil {
		return nil, errors.New("it is not valid JSON") // The parser's words would quote the file, which may hold keys.
	}
	wrongShape := fmt.Errorf("its %q is not a list", strings.Join(path, "."))
	for i, name := range path {
		if parent := l.document.Find(l.pointer); parent == nil || parent.Value.Kind() != '{' {
			return nil, wrongShape
		}
		l.pointer += "/" + name
		empty := "{}"
		if i == len(path)-1 {
			empty = "[]"
		}
		if l.document.Find(l.pointer) == nil {
			l.patch(`"add","path":%q,"value":%s`, l.pointer, empty)
		}
	}
	plain := l.document.Find(l.pointer).Clone()
	plain.Standardize()
	if plain.Value.Kind() != '[' || json.Unmarshal(plain.Pack(), &l.Items) != nil {
		return nil, wrongShape
	}
	return l, nil
}

// Append adds an item, which must be valid JSON, at the end.
func (l *List) Append(item json.RawMessage) {
	l.patch(`"add","path":%q,"value":%s`, l.pointer+"/-", item)
}

// Replace puts an item, which must be valid JSON, in the place of another.
func (l *List) Replace(index int, item json.RawMessage) {
	l.patch(`"replace","path":"%s/%d","value":%s`, l.pointer, index, item)
}

// Delete takes an item out. A list that is left empty is taken out too.
func (l *List) Delete(index int) {
	l.patch(`"remove","path":"%s/%d"`, l.pointer, index)
	if l.document.Find(l.pointer+"/0") == nil {
		l.patch(`"remove","path":%q`, l.pointer)
	}
}

// Text is the whole document.
func (l *List) Text() string { return l.mark + l.document.String() }

func (l *List) patch(operation string, args ...any) {
	if err := l.document.Patch(fmt.Appendf(nil, `[{"op":`+operation+`}]`, args...)); err != nil {
		panic(err) // Open has checked the path, so the caller has given a bad index or item.
	}
}
