package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"agent-intercom/internal/host"
)

// table is a part of Grok's config that we pass on without knowing its keys.
type table = map[string]any

// settings is what a worker keeps of the user's config.toml: how to reach a model, what not to upload, and what is denied.
type settings struct {
	Model          table      `toml:"model,omitempty"`
	Models         table      `toml:"models,omitempty"`
	ModelProviders table      `toml:"model_providers,omitempty"`
	AuthProviders  table      `toml:"auth_provider,omitempty"`
	Endpoints      table      `toml:"endpoints,omitempty"`
	Auth           table      `toml:"auth,omitempty"`
	AuthAlias      table      `toml:"grok_com_config,omitempty"`
	Features       table      `toml:"features,omitempty"`
	Telemetry      table      `toml:"telemetry,omitempty"`
	Permission     permission `toml:"permission"`
}

type permission struct {
	Allow []string                                 `toml:"allow"`
	Deny  []string                                 `toml:"deny"`
	Rules []struct{ Action, Tool, Pattern string } `toml:"rules,omitempty"`
}

// denials returns the user's deny rules in the short form, which makes Grok ignore the long one.
func (p permission) denials() []string {
	rules := slices.Clone(p.Deny)
	for _, rule := range p.Rules {
		for _, kind := range ruleKinds() {
			if tool := strings.ToLower(kind); rule.Action == "deny" && slices.Contains([]string{"", "any", tool, strings.TrimSuffix(tool, "tool")}, rule.Tool) {
				rules = append(rules, strings.TrimSuffix(kind+"("+rule.Pattern+")", "()"))
			}
		}
	}
	return rules
}

func readSettings() (settings, error) {
	var s settings
	file := filepath.Join(host.GrokHome(), "config.toml")
	data, err := readText(file)
	if err == nil {
		err = toml.Unmarshal(data, &s)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return s, fmt.Errorf("reading Grok's settings in %s: %w", file, err)
	}
	return s, nil
}

// Server is the address that the user's settings give for a model. It is "" for xAI's own, which Grok pings by itself.
func (p *Plan) Server(model string) string {
	text := func(parent any, key string) string {
		entries, _ := parent.(table)
		value, _ := entries[key].(string)
		return value
	}
	s := p.settings
	own := s.Model[model]
	return os.ExpandEnv(cmp.Or(text(own, "base_url"), text(s.ModelProviders[text(own, "model_provider")], "base_url"),
		text(s.Endpoints, "models_base_url"), p.Env.Grok["GROK_MODELS_BASE_URL"],
		text(s.Endpoints, "cli_chat_proxy_base_url"), p.Env.Grok["GROK_CLI_CHAT_PROXY_BASE_URL"]))
}

// variables returns the names of the environment variables that the settings refer to.
func (s settings) variables() []string {
	var names []string
	var visit func(value any, isName bool)
	visit = func(value any, isName bool) {
		switch value := value.(type) {
		case string:
			if isName {
				names = append(names, value)
			}
			os.Expand(value, func(reference string) string {
				name, _, _ := strings.Cut(reference, ":")
				names = append(names, name)
				return ""
			})
		case []any:
			for _, item := range value {
				visit(item, isName)
			}
		case table:
			for key, item := range value {
				visit(item, isName || key == "env_key" || key == "env_http_headers")
			}
		}
	}
	visit([]any{s.Model, s.Models, s.ModelProviders, s.AuthProviders, s.Endpoints, s.Auth, s.AuthAlias}, false)
	return slices.DeleteFunc(names, func(name string) bool { return strings.ContainsAny(name, "*?[") })
}
