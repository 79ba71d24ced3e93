package grok

import (
	"context"
	"maps"
	"slices"
	"time"

	"agent-intercom/executor/worker"
)

// mcpServer is ACP's form of a server: its lists must be there even when empty.
type mcpServer struct {
	Name    string      `json:"name"`
	Type    string      `json:"type,omitempty"`
	Command string      `json:"command,omitempty"`
	URL     string      `json:"url,omitempty"`
	Args    []string    `json:"args"`
	Env     []nameValue `json:"env"`
	Headers []nameValue `json:"headers"`
}

type nameValue struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

func (s *Session) mcpServers() []mcpServer {
	list := func(values map[string]string) []nameValue {
		pairs := []nameValue{}
		for _, name := range slices.Sorted(maps.Keys(values)) {
			pairs = append(pairs, nameValue{name, values[name]})
		}
		return pairs
	}
	wire := make([]mcpServer, len(s.worker.MCPServers))
	for i, server := range s.worker.MCPServers {
		wire[i] = mcpServer{Name: server.Name, Args: []string{}, Env: list(server.Env), Headers: list(server.Headers)}
		if server.URL != "" {
			wire[i].Type, wire[i].URL = "http", server.URL // Grok speaks the same to a server of type sse.
		} else {
			command := append(s.asCommand(server.Env, server.Command), server.Args...)
			wire[i].Command, wire[i].Args = command[0], command[1:]
		}
	}
	return wire
}

// awaitServers returns once the run's servers are ready. Left alone, Grok works on without one that is slow or broken.
func (s *Session) awaitServers(ctx context.Context) error {
	for _, server := range s.worker.MCPServers {
		status, err := s.serverStatus(ctx, server.Name)
		for err == nil && status == "initializing" {
			time.Sleep(20 * time.Millisecond)
			status, err = s.serverStatus(ctx, server.Name)
		}
		startTimedOut := worker.CauseOf(err) == worker.ServerDown
		if err != nil && !startTimedOut {
			return err
		}
		if startTimedOut || status != "ready" {
			return fail(worker.NoMCPServer, server.Name+" "+s.serverLog(server.Name))
		}
	}
	return nil
}

func (s *Session) serverStatus(ctx context.Context, name string) (string, error) {
	list, err := extension[struct {
		Resolved bool `json:"sessionMcpResolved"`
		Servers  []struct {
			Name    string `json:"name"`
			Session struct {
				Status string `json:"status"`
			} `json:"session"`
		} `json:"servers"`
	}](ctx, s, "mcp/list", s.ref)
	status := ""
	for _, server := range list.Servers {
		if server.Name == name {
			status = server.Session.Status
		}
	}
	if status != "ready" && !list.Resolved {
		status = "initializing"
	}
	return status, err
}
