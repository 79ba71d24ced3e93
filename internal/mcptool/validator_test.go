package mcptool_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

// internal/validator is a module of its own, which only mcp-go imports.
func TestMCPGoValidatesWithOurValidator(t *testing.T) {
	s := server.NewMCPServer("test", "0", server.WithInputSchemaValidation())
	s.AddTool(mcp.NewTool("count", mcp.WithNumber("n", mcp.Required(), mcp.Max(9))), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText("counted"), nil
	})
	for arguments, want := range map[string]string{`{"n":9}`: "counted", `{"n":10}`: "maximum", `{"n":"9"}`: "type", `{}`: "required"} {
		request := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"count","arguments":` + arguments + `}}`
		if got, err := json.Marshal(s.HandleMessage(t.Context(), []byte(request))); err != nil || !strings.Contains(string(got), want) {
			t.Errorf("%s: want %q, got %s, %v", arguments, want, got, err)
		}
	}
}
