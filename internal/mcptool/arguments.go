package mcptool

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// ArgumentError is a call that does not fit its tool's schema.
type ArgumentError struct{ message string }

func (e *ArgumentError) Error() string { return e.message }

func badArgument(format string, args ...any) error {
	return &ArgumentError{fmt.Sprintf(format, args...)}
}

func decode(raw json.RawMessage, schema *jsonschema.Schema, lenient bool, into any) error {
	if len(raw) == 0 {
		raw = json.RawMessage("{}")
	}
	var given map[string]json.RawMessage
	if json.Unmarshal(raw, &given) != nil {
		return badArgument("arguments must be a JSON object")
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if schema.Properties[name] == nil && (!lenient || slices.ContainsFunc(schema.PropertyOrder, resembles(name))) {
			return badArgument("unknown argument %.60q; this tool takes %v", name, schema.PropertyOrder)
		}
	}
	for _, name := range schema.Required {
		if value, ok := given[name]; !ok || string(value) == "null" {
			return badArgument("argument %q is required", name)
		}
	}
	err := json.Unmarshal(raw, into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		name, wanted := propertyAt(schema, mismatch.Field)
		return badArgument("argument %q must be of type %s, not %.40s", name, wanted, mismatch.Value)
	}
	if err != nil {
		return badArgument("%v", err)
	}
	return nil
}

// resembles matches a real name of which name is another spelling or the start: ask_id, timeout.
func resembles(name string) func(string) bool {
	fold := func(s string) string { return strings.ToLower(strings.ReplaceAll(s, "_", "")) }
	return func(actual string) bool { return strings.HasPrefix(fold(actual), fold(name)) }
}

// propertyAt gives the name and type at a dotted path, which may also hold the names of embedded structs.
func propertyAt(schema *jsonschema.Schema, path string) (name, kind string) {
	var names []string
	for name := range strings.SplitSeq(path, ".") {
		if property := cmp.Or(schema.Items, schema).Properties[name]; property != nil {
			schema, names = property, append(names, name)
		}
	}
	if kind = schema.Type; schema.Items != nil {
		kind = "array of " + schema.Items.Type
	}
	return strings.Join(names, "."), kind
}
