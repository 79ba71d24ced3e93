package mcptool

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

func schemaOf[In any]() *jsonschema.Schema {
	schema, err := jsonschema.For[In](nil)
	if err != nil {
		panic(err)
	}
	refine(schema, reflect.TypeFor[In]())
	return schema
}

// listed is schema as a model is shown it, without the unlisted arguments.
func listed(schema *jsonschema.Schema) *jsonschema.Schema {
	shown := *schema
	shown.Properties = maps.Clone(schema.Properties)
	maps.DeleteFunc(shown.Properties, func(name string, _ *jsonschema.Schema) bool { return !slices.Contains(schema.PropertyOrder, name) })
	return &shown
}

// refine applies our tags, and drops what would cost tokens and tell a model nothing.
func refine(schema *jsonschema.Schema, t reflect.Type) {
	if types := slices.DeleteFunc(schema.Types, func(name string) bool { return name == "null" }); len(types) == 1 {
		schema.Type, schema.Types = types[0], nil
	}
	switch t.Kind() {
	case reflect.Pointer:
		refine(schema, t.Elem())
	case reflect.Slice:
		refine(schema.Items, t.Elem())
	case reflect.Struct:
		schema.AdditionalProperties = nil
		for _, field := range reflect.VisibleFields(t) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if property := schema.Properties[name]; property != nil {
				refine(property, field.Type)
				applyTags(property, field.Tag)
			}
			if field.Tag.Get("unlisted") == "true" {
				schema.PropertyOrder = slices.DeleteFunc(schema.PropertyOrder, func(listed string) bool { return listed == name })
			}
		}
	}
}

func applyTags(property *jsonschema.Schema, tag reflect.StructTag) {
	if values, ok := tag.Lookup("enum"); ok {
		for value := range strings.SplitSeq(values, ",") {
			property.Enum = append(property.Enum, value)
		}
	}
	if bound, err := strconv.ParseFloat(tag.Get("min"), 64); err == nil {
		property.Minimum = &bound
	}
	if bound, err := strconv.ParseFloat(tag.Get("max"), 64); err == nil {
		property.Maximum = &bound
	}
}
