// Package jsonschema gives mcp-go the few names that it takes from santhosh-tekuri/jsonschema, and does
// the work with google/jsonschema-go, which mcp-go links as well. The root go.mod puts it in that module's place.
//
// The original compiles five meta-schemas in init, whether or not anything is validated. That is half
// of the time that `agent-intercom send` takes, and every server and job pays it too.
package jsonschema

import (
	"encoding/json"
	"io"

	"github.com/google/jsonschema-go/jsonschema"
	"golang.org/x/text/message"
)

// UnmarshalJSON reads a schema, or a value to validate.
func UnmarshalJSON(from io.Reader) (value any, err error) {
	err = json.NewDecoder(from).Decode(&value)
	return value, err
}

// Compiler holds schemas by their address.
type Compiler map[string][]byte

// NewCompiler returns one that holds none.
func NewCompiler() Compiler { return Compiler{} }

// AddResource adds a schema.
func (c Compiler) AddResource(address string, schema any) (err error) {
	c[address], err = json.Marshal(schema)
	return err
}

// Compile prepares a schema that was added.
func (c Compiler) Compile(address string) (*Schema, error) {
	var schema jsonschema.Schema
	if err := json.Unmarshal(c[address], &schema); err != nil {
		return nil, err
	}
	resolved, err := schema.Resolve(nil)
	return &Schema{resolved}, err
}

// Schema is a compiled schema.
type Schema struct{ *jsonschema.Resolved }

// ValidationError is the original's tree of faults, which mcp-go looks for. Validate gives a plain
// error instead, which mcp-go reports as it is.
type ValidationError struct {
	error
	Causes           []*ValidationError
	InstanceLocation []string
	ErrorKind        interface{ LocalizedString(*message.Printer) string }
}
