package grok

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"

	"agent-intercom/executor/sandbox/proxy"
	"agent-intercom/executor/worker"
)

// modelCalls are all that a run needs of a model's server. Grok would also sync its session and upload traces there.
var modelCalls = []string{
	"POST /chat/completions", "POST /responses", "POST /messages", "POST /tokenize-text",
	"GET /models", "GET /models-v2", "GET /settings", "GET /user", "GET /api-key", "GET /deployment/config", "GET /bundle/archive", "GET /subagents/bundle",
}

// xAI's own servers.
const (
	accountServer = "https://cli-chat-proxy.grok.com/v1"
	apiServer     = "https://api.x.ai/v1"
)

// keyVariables are the variables in which Grok itself looks for a key.
var keyVariables = []string{"XAI_API_KEY", "GROK_CODE_XAI_API_KEY", "GROK_DEPLOYMENT_KEY", "GROK_EXTRA_AUTH_KEY"}

// keyring gives Grok a placeholder for each credential, and tells the proxy which servers may get the real one.
type keyring struct {
	// servers holds the credentials of each model server, by its base URL. Those under "" may go to any of them, as Grok sends the login to any.
	servers map[string][]*proxy.Credential
	// lists are the addresses from which Grok only fetches a list of models or a policy.
	lists []*url.URL
	// mcpEndpoints are the run's MCP servers.
	mcpEndpoints []proxy.Endpoint
	// addressParts holds the credential for each token in an address, by its value.
	addressParts map[string]*proxy.Credential
	// variables holds the credential in each variable that a setting names; it is nil if the variable is empty.
	variables map[string]*proxy.Credential
	// env is the part of Grok's environment that holds placeholders and addresses.
	env map[string]string
	// replaced counts the changes to configs.
	replaced int
}

func newKeyring() *keyring {
	return &keyring{
		servers:      map[string][]*proxy.Credential{accountServer: nil, apiServer: nil},
		addressParts: map[string]*proxy.Credential{}, variables: map[string]*proxy.Credential{}, env: map[string]string{},
	}
}

// add returns the placeholder of a credential for a server.
func (k *keyring) add(server string, credential *proxy.Credential) string {
	k.servers[server] = append(k.servers[server], credential)
	return credential.Placeholder
}

func (k *keyring) addKey(server, key string) string {
	if strings.TrimSpace(key) == "" {
		return key
	}
	k.replaced++
	return k.add(server, proxy.Fixed(strings.TrimSpace(key)))
}

func (k *keyring) addVariable(server, name string) {
	credential := k.variables[name]
	if value := strings.TrimSpace(os.Getenv(name)); value != "" && credential == nil {
		credential = proxy.Fixed(value)
	}
	k.variables[name] = credential
	if credential != nil {
		k.env[name] = k.add(server, credential)
	}
}

// addAddress notes the server in a setting or variable, and returns its address without any credential.
func (k *keyring) addAddress(name, address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return address
	}
	masked := k.maskedEndpoint(parsed)
	name = strings.ToLower(name)
	switch {
	case strings.HasSuffix(name, "models_list_url"), strings.HasSuffix(name, "models_endpoint"), strings.HasSuffix(name, "managed_config_url"):
		k.lists = append(k.lists, parsed)
	case strings.HasSuffix(name, "base_url") && !strings.Contains(name, "feedback"):
		k.servers[address] = slices.Clone(k.servers[address]) // This adds the server if it is new.
	default: // The proxy passes no call to any other address, so it could not put a token back.
		masked = proxy.Endpoint{URL: parsed}
	}
	if parsed.User == nil && len(masked.Credentials) == 0 {
		return address
	}
	k.replaced++
	return withoutUser(*masked.URL)
}

// protectConfig changes a config in place. It also fills in variables, since the worker's Grok does not get them.
func (k *keyring) protectConfig(config table) {
	helpers, _ := config["auth_provider"].(table)
	for name, helper := range helpers {
		if helper, ok := helper.(table); ok {
			k.replaced++
			helpers[name] = table{"command": "echo " + k.add("", tokenHelper(helper))}
		}
	}
	k.protectTable(config, "")
}

// protectTable binds the credentials in a table to the table's own server, if it names one.
func (k *keyring) protectTable(t table, server string) {
	if own, ok := t["base_url"].(string); ok && t["api_base_url"] == nil {
		server = expand(own)
	}
	delete(t, "auth_provider_command") // It runs outside, when the user's login is renewed.
	for key, value := range t {
		switch key {
		case "env_key", "env_http_headers":
			eachText(value, func(name string) string {
				k.addVariable(server, name)
				return name
			})
		case "api_key", "deployment_key", "alpha_test_key", "management_api_key", "client_secret", "extra_headers", "query_params",
			"trace_upload_credentials", "gcs_service_account_key", "events_api_key", "mixpanel_token", "otel_exporter_otlp_headers", "grok_internal_otlp_headers":
			t[key] = eachText(value, func(text string) string { return k.addKey(server, expand(text)) })
		default:
			if inner, ok := value.(table); ok {
				k.protectTable(inner, server)
			} else {
				t[key] = eachText(value, func(text string) string { return k.addAddress(key, expand(text)) })
			}
		}
	}
}

// eachText replaces each string in a value, in place where the value is a list or a table.
func eachText(value any, replace func(string) string) any {
	switch value := value.(type) {
	case string:
		return replace(value)
	case []any:
		for i, item := range value {
			value[i] = eachText(item, replace)
		}
	case table:
		for key, item := range value {
			value[key] = eachText(item, replace)
		}
	}
	return value
}

// protectVariables covers the variables that Grok reads by itself.
func (k *keyring) protectVariables() {
	for _, name := range keyVariables {
		k.addVariable("", name)
	}
	for _, name := range []string{"GROK_CLI_CHAT_PROXY_BASE_URL", "GROK_XAI_API_BASE_URL", "GROK_MODELS_BASE_URL", "GROK_MODELS_LIST_URL", "GROK_MANAGED_CONFIG_URL"} {
		if address := os.Getenv(name); address != "" {
			k.env[name] = k.addAddress(name, address)
		}
	}
	const inlineLogin = "GROK_AUTH"
	k.variables[inlineLogin] = nil
	var login table
	if json.Unmarshal([]byte(os.Getenv(inlineLogin)), &login) == nil && login != nil {
		key, _ := login["key"].(string)
		text, _ := json.Marshal(withPlaceholder(login, k.addKey("", key))) // What was decoded can be encoded.
		k.env[inlineLogin] = string(text)
	}
}

// protectServers returns a run's MCP servers with placeholders for their headers and for the tokens in their addresses.
func (k *keyring) protectServers(servers []worker.MCPServer) []worker.MCPServer {
	servers = slices.Clone(servers)
	for i, server := range servers {
		address, err := url.Parse(server.URL)
		if err != nil || server.URL == "" {
			continue
		}
		endpoint := k.maskedEndpoint(address)
		servers[i].URL, servers[i].Headers = withoutUser(*endpoint.URL), map[string]string{}
		for name, value := range server.Headers {
			credential := proxy.Fixed(value)
			endpoint.Credentials = append(endpoint.Credentials, credential)
			servers[i].Headers[name] = credential.Placeholder
		}
		k.mcpEndpoints = append(k.mcpEndpoints, endpoint)
	}
	return servers
}

func (k *keyring) variableNames() []string { return slices.Sorted(maps.Keys(k.variables)) }

func (k *keyring) endpoints() (endpoints []proxy.Endpoint) {
	for _, server := range slices.Sorted(maps.Keys(k.servers)) {
		if address, err := url.Parse(server); err == nil && address.Host != "" {
			endpoints = append(endpoints, k.modelEndpoints(address, modelCalls, slices.Concat(k.servers[server], k.servers[""]))...)
		}
	}
	for _, address := range k.lists {
		endpoints = append(endpoints, k.modelEndpoints(address, []string{"GET "}, k.servers[""])...)
	}
	return append(endpoints, k.mcpEndpoints...)
}

// server is the address that the user's settings give for a model. It is "" for xAI's own, which Grok pings by itself.
func (w *Worker) server(model string) string {
	text := func(parent any, key string) string {
		entries, _ := parent.(table)
		value, _ := entries[key].(string)
		return value
	}
	s := w.settings
	own := s.Model[model]
	return cmp.Or(text(own, "base_url"), text(s.ModelProviders[text(own, "model_provider")], "base_url"),
		text(s.Endpoints, "models_base_url"), w.keys.env["GROK_MODELS_BASE_URL"],
		text(s.Endpoints, "cli_chat_proxy_base_url"), w.keys.env["GROK_CLI_CHAT_PROXY_BASE_URL"])
}
