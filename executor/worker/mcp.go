package worker

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"agent-intercom/internal/lazy"
)

const redacted = "(not shown)"

// MCPServer is a server for one run: a Command, which runs under the worker's limits, or a URL, which the worker calls through the proxy.
type MCPServer struct {
	Name    string            `json:"name"`
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
}

// ReadMCPConfig reads a file in the form of .mcp.json, and fills in ${NAME} and ${NAME:-default}. It leaves out the servers that the file turns off.
func ReadMCPConfig(file string) ([]MCPServer, error) {
	var config struct {
		Servers map[string]struct {
			MCPServer
			Disabled bool  `json:"disabled"`
			Enabled  *bool `json:"enabled"`
		} `json:"mcpServers"`
	}
	data, err := ReadText(file)
	if err == nil {
		data, err = expandJSON(data)
	}
	if err != nil {
		return nil, fmt.Errorf("MCP config %s: %w", file, err)
	}
	err = json.Unmarshal(data, &config)
	if err == nil && len(config.Servers) == 0 {
		err = errors.New("it names no server")
	}
	if err != nil {
		return nil, fmt.Errorf(`MCP config %s: %w; expected {"mcpServers": {"NAME": {"command": …} or {"url": …}}}`, file, err)
	}
	var servers []MCPServer
	for _, name := range slices.Sorted(maps.Keys(config.Servers)) {
		server := config.Servers[name]
		if server.Disabled || server.Enabled != nil && !*server.Enabled {
			continue
		}
		server.Name = name
		servers = append(servers, server.MCPServer)
	}
	return servers, CheckServers(servers)
}

var variableReference = lazy.Regexp(`\$\{(\w+)(:-[^}]*)?\}`)

func expandJSON(data []byte) (expanded []byte, err error) {
	expanded = variableReference().ReplaceAllFunc(data, func(reference []byte) []byte {
		parts := variableReference().FindSubmatch(reference)
		value, set := os.LookupEnv(string(parts[1]))
		if fallback, given := bytes.CutPrefix(parts[2], []byte(":-")); given && value == "" {
			return fallback
		}
		if !set {
			err = fmt.Errorf("the variable %s is not set", parts[1])
		}
		quoted, _ := json.Marshal(value)
		return quoted[1 : len(quoted)-1]
	})
	return expanded, err
}

// CheckServers refuses a server that no worker could start.
func CheckServers(servers []MCPServer) error {
	const nameCharacters = "abcdefghijklmnopqrstuvwxyz0123456789_-"
	for _, s := range servers {
		address, err := url.Parse(s.URL)
		switch {
		case s.Name == "" || strings.Trim(strings.ToLower(s.Name), nameCharacters) != "" || strings.Contains(s.Name, "__"):
			return fmt.Errorf("MCP server %q: only letters, digits, - and single _ can be in a name", s.Name)
		case (s.Command == "") == (s.URL == ""):
			return fmt.Errorf("MCP server %q needs either a command or a url", s.Name)
		case s.URL != "" && (err != nil || address.Scheme != "http" && address.Scheme != "https"):
			return fmt.Errorf("MCP server %q: its url must start with http:// or https://", s.Name)
		}
	}
	return nil
}

// Redacted keeps what tells the server from others. Tokens travel in every other part, a URL's path included.
func (s MCPServer) Redacted() MCPServer {
	if address, err := url.Parse(s.URL); err == nil && s.URL != "" {
		s.URL = address.Scheme + "://" + address.Host + "/" + redacted
	}
	s.Args = slices.Repeat([]string{redacted}, len(s.Args))
	s.Env, s.Headers = namesOnly(s.Env), namesOnly(s.Headers)
	return s
}

func namesOnly(values map[string]string) map[string]string {
	names := make(map[string]string, len(values))
	for name := range values {
		names[name] = redacted
	}
	return names
}

// ReadText reads a file that a person saved, perhaps with a byte-order mark or as UTF-16.
func ReadText(file string) ([]byte, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return data, err
}
