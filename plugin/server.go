// Package plugin assembles the MCP server that a host starts for one session.
package plugin

import (
	"context"
	_ "embed" // for the instructions
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"agent-intercom/intercom"
	"agent-intercom/intercom/tools"
	"agent-intercom/internal/host"
	"agent-intercom/internal/mcptool"
	"agent-intercom/plugin/settings"
)

// instructions is a file because the launcher also sends it, while it builds this program.
//
//go:embed instructions.txt
var instructions string

// Options says what to serve.
type Options struct {
	// Tools is intercom or executor for that half alone, or empty for both.
	Tools string
	// Assumed is the host of a client that does not name one.
	Assumed host.Kind
}

// Serve serves one client on standard input and output, until it goes.
func Serve(ctx context.Context, options Options) error {
	if options.Tools != "" && options.Tools != "intercom" && options.Tools != "executor" {
		return fmt.Errorf("--tools must be intercom or executor, not %q", options.Tools)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var hooks server.Hooks
	s := mcptool.NewServer(host.Product, server.WithHooks(&hooks))
	caller := func(context.Context) (*intercom.Session, error) {
		return nil, fmt.Errorf("this server has no intercom address, since it runs with --tools %s", options.Tools)
	}
	if options.Tools != "executor" {
		chosen, err := settings.Read()
		if err != nil {
			return err
		}
		m := newMember(ctx, chosen, options.Assumed)
		defer m.finish()
		hooks.AddAfterInitialize(func(_ context.Context, _ any, request *mcp.InitializeRequest, result *mcp.InitializeResult) {
			advice, suffix := m.greet(request.Params.ClientInfo.Name)
			result.Instructions = strings.TrimSpace(instructions + m.host.Traits().Instructions + advice)
			result.ServerInfo.Version += suffix
			if capabilities := m.host.Traits().Capabilities; capabilities != "" {
				m.succeeded("stating capabilities", json.Unmarshal([]byte(capabilities), &result.Capabilities.Experimental))
			}
		})
		hooks.AddAfterListTools(loadMailToolsUpFront)
		caller = m.current
		s.Offer(tools.Set(caller))
	}
	if options.Tools != "intercom" {
		offerExecutor(s, caller)
	}
	return s.Serve(ctx)
}

// loadMailToolsUpFront marks the tools of an exchange of mail, so that the model need not spend a request on searching for each.
func loadMailToolsUpFront(ctx context.Context, _ any, _ *mcp.ListToolsRequest, result *mcp.ListToolsResult) {
	key := mcptool.Host(ctx).UpFront
	for i, tool := range result.Tools {
		if key != "" && slices.Contains([]string{"intercom_pending", "intercom_reply", "intercom_send", "intercom_ask"}, tool.Name) {
			result.Tools[i].Meta = mcp.NewMetaFromMap(map[string]any{key: true}) // mcp-go takes only a map.
		}
	}
}
