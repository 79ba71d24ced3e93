// Package mcptool serves typed Go functions as MCP tools over stdio.
package mcptool

import (
	"context"
	"encoding/json"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"agent-intercom/internal/excerpt"
)

// Effect says what a tool may do, and becomes its annotations.
type Effect int

// The effects, from least to most.
const (
	Reads    Effect = iota // changes nothing
	Adds                   // changes our own records, losing nothing
	Destroys               // may overwrite the user's files or stop work
)

// Spec describes a tool. Its input schema comes from the handler's argument type.
type Spec struct {
	Name        string
	Description string
	Effect      Effect
	// OpenWorld marks a tool that reaches beyond this machine.
	OpenWorld bool
	// Ordered runs calls one by one as they arrive. Every later call waits meanwhile, so the tool should be quick.
	Ordered bool
}

// Set is a family of tools with common conventions.
type Set struct {
	// Failure gives the result that reports an error, be it the handler's or an *ArgumentError.
	Failure func(error) any
	// TextOnly leaves structuredContent out for every client.
	TextOnly bool
	// Lenient skips an unknown argument that is only a remark, such as "explanation". Every other unknown one is refused.
	Lenient bool

	// makers put off the work on the schemas, which takes as long as the rest of a server's start.
	makers  []func() server.ServerTool
	ordered []string
}

// Failer is a result that can itself be a failure, and then sets isError.
type Failer interface{ Failed() bool }

// Add adds a tool to the set. The fields of In take these tags: json (required unless omitempty or
// omitzero), jsonschema (the description), enum (comma-separated), min and max. The last three only
// inform the model: run must check values itself, as it does for its other callers.
// A field tagged unlisted:"true" is accepted but left out of the schema, for another name that a model may guess.
func Add[In, Out any](set *Set, spec Spec, run func(context.Context, In) (Out, error)) {
	set.makers = append(set.makers, func() server.ServerTool { return newTool(set, spec, run) })
	if spec.Ordered {
		set.ordered = append(set.ordered, spec.Name)
	}
}

func newTool[In, Out any](set *Set, spec Spec, run func(context.Context, In) (Out, error)) server.ServerTool {
	schema := schemaOf[In]()
	tool := mcp.NewToolWithRawSchema(spec.Name, spec.Description, excerpt.JSON(listed(schema)))
	tool.Annotations = annotations(spec)
	handler := func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		var in In
		if err := (reader{skipRemarks: set.Lenient}).read(ctx, request.Params.RawArguments, schema, &in); err != nil {
			return set.result(ctx, set.Failure(err), true), nil
		}
		out, err := run(context.WithValue(ctx, requestKey{}, request.Params), in)
		if err != nil {
			return set.result(ctx, set.Failure(err), true), nil
		}
		failer, ok := any(out).(Failer)
		return set.result(ctx, out, ok && failer.Failed()), nil
	}
	return server.ServerTool{Tool: tool, Handler: handler}
}

// Tools lists the set as tools/list does.
func (s *Set) Tools() []mcp.Tool {
	tools := make([]mcp.Tool, len(s.makers))
	for i, makeTool := range s.makers {
		tools[i] = makeTool().Tool
	}
	return tools
}

func annotations(spec Spec) mcp.ToolAnnotation {
	hints := mcp.ToolAnnotation{ReadOnlyHint: new(spec.Effect == Reads), OpenWorldHint: new(spec.OpenWorld)}
	if spec.Effect != Reads { // MCP gives this hint no meaning on a read-only tool.
		hints.DestructiveHint = new(spec.Effect == Destroys)
	}
	return hints
}

func (s *Set) result(ctx context.Context, value any, failed bool) *mcp.CallToolResult {
	text := json.RawMessage(excerpt.JSON(value))
	result := mcp.NewToolResultText(string(text))
	result.IsError = failed
	if !s.TextOnly && !Host(ctx).TextOnly {
		result.StructuredContent = text
	}
	return result
}
