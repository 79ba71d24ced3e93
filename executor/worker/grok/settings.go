package grok

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"agent-intercom/executor/worker"
	grokhost "agent-intercom/internal/host/grok"
	"agent-intercom/internal/lazy"
)

// table is a part of Grok's config that we pass on without knowing all its keys.
type table = map[string]any

// settings is what a worker keeps of the user's config.toml: how to reach a model, what is turned off, and what is denied.
type settings struct {
	NoWebSearch    bool                `toml:"disable_web_search"`
	Model          table               `toml:"model,omitempty"`
	Models         table               `toml:"models,omitempty"`
	ModelProviders table               `toml:"model_providers,omitempty"`
	AuthProviders  table               `toml:"auth_provider,omitempty"`
	Endpoints      table               `toml:"endpoints,omitempty"`
	Auth           table               `toml:"auth,omitempty"`
	AuthAlias      table               `toml:"grok_com_config,omitempty"`
	Features       table               `toml:"features,omitempty"`
	Subagents      table               `toml:"subagents,omitempty"`
	Compat         table               `toml:"compat,omitempty"`
	Permission     grokhost.Permission `toml:"permission"`
	Skills         struct {
		Paths    []string `toml:"paths"`
		Ignore   []string `toml:"ignore,omitempty"`
		Disabled []string `toml:"disabled,omitempty"`
	} `toml:"skills"`
}

// cachedFiles save a new Grok home work: asking for the list of models, and unpacking the manual.
var cachedFiles = []string{"models_cache.json", "agent_id", ".metadata_version"}

// readSettings reads the user's config, an administrator's policy and the cached list of models, and takes the credentials out of each.
func (w *Worker) readSettings() error {
	file := filepath.Join(grokhost.Home(), "config.toml")
	data, err := worker.ReadText(file)
	if err == nil {
		err = toml.Unmarshal(data, &w.settings)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("reading Grok's settings in %s: %w", file, err)
	}
	s := &w.settings
	w.keys.protectConfig(table{
		"model": s.Model, "models": s.Models, "model_providers": s.ModelProviders, "auth_provider": s.AuthProviders,
		"endpoints": s.Endpoints, "auth": s.Auth, "grok_com_config": s.AuthAlias,
	})

	w.files = map[string][]byte{}
	entries, _ := os.ReadDir(grokhost.Home()) // A user who has only a key in a variable needs no Grok home.
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasPrefix(name, "managed_config") && !strings.HasPrefix(name, "requirements") && !slices.Contains(cachedFiles, name) {
			continue
		}
		if data, err := os.ReadFile(filepath.Join(grokhost.Home(), name)); err == nil {
			w.files[name] = w.keys.protectFile(name, data)
		}
	}
	for _, name := range []string{"managed_config.toml", "requirements.toml"} {
		if data, err := os.ReadFile("/etc/grok/" + name); err == nil {
			w.keys.protectFile(name, data) // Grok reads these itself, so only their endpoints are of use.
		}
	}
	return nil
}

// protectFile is protectConfig for a whole file. One that holds no credential keeps its bytes, which may be signed.
func (k *keyring) protectFile(name string, data []byte) []byte {
	unmarshal, marshal := toml.Unmarshal, toml.Marshal
	if filepath.Ext(name) == ".json" {
		unmarshal, marshal = json.Unmarshal, json.Marshal
	}
	var config table
	if unmarshal(data, &config) != nil {
		return data
	}
	before := k.replaced
	k.protectConfig(config)
	if k.replaced == before {
		return data
	}
	protected, _ := marshal(config) // What was decoded can be encoded.
	return protected
}

var variableReference = lazy.Regexp(`\$(?:(\w+)|\{(\w+)(:-[^}]*)?\})`)

// expand fills in variables as Grok does: one that is not set stays as it is written.
func expand(text string) string {
	return variableReference().ReplaceAllStringFunc(text, func(reference string) string {
		parts := variableReference().FindStringSubmatch(reference)
		value, set := os.LookupEnv(parts[1] + parts[2])
		if fallback, given := strings.CutPrefix(parts[3], ":-"); given && value == "" {
			return fallback
		}
		if !set {
			return reference
		}
		return value
	})
}
