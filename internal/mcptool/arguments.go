package mcptool

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"agent-intercom/internal/excerpt"

	"github.com/google/jsonschema-go/jsonschema"
)

// ArgumentError is a call that does not fit its tool's schema.
type ArgumentError struct{ message string }

func (e *ArgumentError) Error() string { return e.message }

func badArgument(format string, args ...any) error {
	return &ArgumentError{fmt.Sprintf(format, args...)}
}

// remarks are names under which clients and models attach a note to a call. They ask nothing of the tool.
var remarks = []string{"extra", "meta", "metadata", "explanation", "reasoning", "thought", "dummy", "randomstring"}

// reader turns the arguments that a model wrote into the ones that a schema describes. It accepts what has
// one plain meaning, such as a quoted number, and refuses the rest, since a guess could act on the wrong thing.
type reader struct{ skipRemarks bool }

func (r reader) decode(raw json.RawMessage, schema *jsonschema.Schema, into any) error {
	var given any
	if len(raw) > 0 {
		var err error
		if given, err = parse(raw); err != nil {
			return badArgument("arguments must be a JSON object")
		}
	}
	if given == nil {
		given = map[string]any{}
	}
	return r.assign(given, schema, into)
}

// read fills into from a call's arguments, which are in its context if liftArguments has put them there.
func (r reader) read(ctx context.Context, raw json.RawMessage, schema *jsonschema.Schema, into any) error {
	if lifted := ctx.Value(argumentsKey{}); lifted != nil {
		return r.assign(lifted, schema, into)
	}
	return r.decode(raw, schema, into)
}

func (r reader) assign(given any, schema *jsonschema.Schema, into any) error {
	value, err := r.conform(given, schema, "")
	if err != nil {
		return err
	}
	err = json.Unmarshal(excerpt.JSON(value), into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		name := mismatch.Field[strings.LastIndex(mismatch.Field, ".")+1:] // The path also names embedded structs.
		return badArgument("argument %q must be of type %s, not %.40s", name, mismatch.Type.Kind(), mismatch.Value)
	}
	if err != nil {
		return badArgument("%.200v", err)
	}
	return nil
}

// parse keeps numbers as they were written, so that a long id loses no digits.
func parse(text []byte) (value any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	if rest := bytes.TrimSpace(text[decoder.InputOffset():]); len(rest) > 0 {
		return nil, fmt.Errorf("%.20q follows the value", rest)
	}
	return value, nil
}

// conform returns value in the type that schema asks for. path names it in errors, and is empty for the whole call.
func (r reader) conform(value any, schema *jsonschema.Schema, path string) (any, error) {
	if schema.Type == "" {
		return value, nil
	}
	if text, ok := value.(string); ok && schema.Type != "string" {
		value = unquote(text, schema.Type)
	}
	if object, ok := value.(map[string]any); ok && schema.Type == "object" {
		return r.conformObject(object, schema, path)
	}
	if schema.Type == "array" {
		return r.conformList(value, schema.Items, path)
	}
	if scalar, ok := conformScalar(value, schema); ok {
		return scalar, nil
	}
	if path == "" {
		return nil, badArgument("arguments must be a JSON object")
	}
	return nil, badArgument("argument %q must be of type %s, not %.40s", path, schema.Type, excerpt.JSON(value))
}

// unquote returns the value of the wanted type that a text spells, or else the text.
func unquote(text, wanted string) any {
	spelled := text
	if wanted == "boolean" {
		spelled = strings.ToLower(text)
	}
	if len(spelled) > maxValues && excerpt.CountValues([]byte(spelled)) > maxValues {
		return text
	}
	value, err := parse([]byte(spelled))
	if _, isList := value.([]any); err != nil || wanted == "array" && !isList {
		return text
	}
	return value
}

func conformScalar(value any, schema *jsonschema.Schema) (any, bool) {
	switch value := value.(type) {
	case bool:
		return value, schema.Type == "boolean"
	case string:
		for _, choice := range schema.Enum {
			if name, ok := choice.(string); ok && strings.EqualFold(name, value) {
				return name, true
			}
		}
		return value, schema.Type == "string"
	case json.Number:
		switch schema.Type {
		case "string":
			return value, true // The field decides: some take a name or a number.
		case "integer":
			if whole, err := value.Int64(); err == nil {
				return whole, true
			}
			// 5.0 and 6e4 are whole numbers too.
			number, _ := value.Float64()
			whole, err := strconv.ParseInt(strconv.FormatFloat(number, 'f', -1, 64), 10, 64)
			return whole, err == nil
		}
		return value, schema.Type == "number"
	}
	return nil, false
}

func (r reader) conformList(value any, items *jsonschema.Schema, path string) ([]any, error) {
	list, isList := value.([]any)
	if text, ok := value.(string); ok && looksLikeList(text) {
		return nil, badArgument("argument %q must be a JSON array, not the text %.40q", path, text)
	}
	if !isList {
		list = []any{value}
	}
	for i, item := range list {
		var err error
		if list[i], err = r.conform(item, items, path); err != nil {
			return nil, err
		}
	}
	return list, nil
}

// looksLikeList tells a list that does not parse, such as ['a', 'b'], from one value such as the glob [ab].go.
func looksLikeList(text string) bool {
	rest, bracketed := strings.CutPrefix(strings.TrimSpace(text), "[")
	return bracketed && (strings.IndexAny(strings.TrimSpace(rest), `"'{`) == 0 || strings.HasSuffix(rest, "]") && strings.Contains(rest, ","))
}

func (r reader) conformObject(given map[string]any, schema *jsonschema.Schema, path string) (map[string]any, error) {
	if schema.AdditionalProperties != nil { // The keys are the caller's data, not argument names.
		return given, nil
	}
	qualify := func(name string) string { return strings.TrimPrefix(path+"."+name, ".") }
	object := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		name, known := propertyFor(schema, key)
		if given[key] == nil || known && given[key] == "" && schema.Properties[name].Type != "string" {
			continue // Models fill in the arguments that they do not need with these.
		}
		if !known && r.skipRemarks && slices.Contains(remarks, fold(key)) {
			continue
		}
		if !known {
			return nil, badArgument("unknown argument %.60q; this tool takes %v%s", qualify(key), schema.PropertyOrder, within(path))
		}
		value, err := r.conform(given[key], schema.Properties[name], qualify(name))
		if err != nil {
			return nil, err
		}
		if earlier, twice := object[name]; twice && !bytes.Equal(excerpt.JSON(earlier), excerpt.JSON(value)) {
			return nil, badArgument("argument %q is given twice, with different values; give it once", qualify(name))
		}
		object[name] = value
	}
	for _, name := range schema.Required {
		if object[name] == nil {
			return nil, badArgument("argument %q is required", qualify(name))
		}
	}
	return object, nil
}

func within(path string) string {
	if path == "" {
		return ""
	}
	return " in " + path
}

// propertyFor finds the argument that key names, in any spelling: ask_id is askId.
func propertyFor(schema *jsonschema.Schema, key string) (string, bool) {
	if schema.Properties[key] != nil {
		return key, true
	}
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		if fold(name) == fold(key) {
			return name, true
		}
	}
	return "", false
}

var separators = strings.NewReplacer("_", "", "-", "")

func fold(name string) string { return strings.ToLower(separators.Replace(name)) }
