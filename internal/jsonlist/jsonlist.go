// Package jsonlist edits one list in a user's JSON settings, and leaves the rest of the text as it is, comments included.
package jsonlist

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

const byteOrderMark = "\ufeff"

// List is the list that a path of member names leads to.
type List struct {
	mark     string
	document hujson.Value
	// array is the value of the member of parent that has this index.
	array  *hujson.Array
	parent *hujson.Object
	index  int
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
		text = "{\n}\n"
	}
	var err error
	l.document, err = hujson.Parse([]byte(text))
	if err != nil {
		return nil, errors.New("it is not valid JSON") // The parser's words would quote the file, which may hold keys.
	}
	wrongShape := fmt.Errorf("its %q is not a list", strings.Join(path, "."))
	value := l.document.Value
	for i, name := range path {
		object, isObject := value.(*hujson.Object)
		if !isObject {
			return nil, wrongShape
		}
		l.parent, l.index = object, memberNamed(object, name)
		if l.index < 0 {
			l.index = len(object.Members)
			addMember(object, name, i == len(path)-1)
		}
		value = object.Members[l.index].Value.Value
	}
	array, isArray := value.(*hujson.Array)
	if !isArray {
		return nil, wrongShape
	}
	l.array = array
	plain := hujson.Value{Value: array}.Clone()
	plain.Standardize()
	return l, json.Unmarshal(plain.Pack(), &l.Items)
}

// memberNamed finds the last member of that name, since that is the one that JavaScript reads. It is -1 if there is none.
func memberNamed(object *hujson.Object, name string) int {
	for i, member := range slices.Backward(object.Members) {
		if member.Name.Value.(hujson.Literal).String() == name {
			return i
		}
	}
	return -1
}

// addMember adds an empty list or object. If that stands on a line of its own, so will its contents.
func addMember(object *hujson.Object, name string, isList bool) {
	member := hujson.ObjectMember{Name: hujson.Value{Value: hujson.String(name)}, Value: hujson.Value{BeforeExtra: hujson.Extra(" ")}}
	member.Name.BeforeExtra, member.Value.AfterExtra = makeRoom(memberGaps(object), &object.AfterExtra)
	inside := hujson.Extra(lineStart(member.Name.BeforeExtra))
	member.Value.Value = &hujson.Object{AfterExtra: inside}
	if isList {
		member.Value.Value = &hujson.Array{AfterExtra: inside}
	}
	object.Members = append(object.Members, member)
}

// Append adds an item, which must be valid JSON, at the end.
func (l *List) Append(item json.RawMessage) {
	element := hujson.Value{Value: hujson.Literal(item)}
	element.BeforeExtra, element.AfterExtra = makeRoom(elementGaps(l.array), &l.array.AfterExtra)
	l.array.Elements = append(l.array.Elements, element)
}

// Replace puts an item, which must be valid JSON, in the place of another.
func (l *List) Replace(index int, item json.RawMessage) {
	l.array.Elements[index].Value = hujson.Literal(item)
}

// Delete takes an item out. A list that is left with neither an item nor a comment is taken out too.
func (l *List) Delete(index int) {
	closeUp(elementGaps(l.array), index, &l.array.AfterExtra)
	l.array.Elements = slices.Delete(l.array.Elements, index, index+1)
	if len(l.array.Elements) == 0 && comments(l.array.AfterExtra) == "" {
		closeUp(memberGaps(l.parent), l.index, &l.parent.AfterExtra)
		l.parent.Members = slices.Delete(l.parent.Members, l.index, l.index+1)
	}
}

// Text is the whole document.
func (l *List) Text() string { return l.mark + l.document.String() }
