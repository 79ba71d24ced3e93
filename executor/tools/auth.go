package tools

import (
	"context"

	"agent-intercom/executor"
	"agent-intercom/executor/worker/grok"
)

type authResult struct {
	OK                bool     `json:"ok"`
	Message           string   `json:"message"`
	AuthPath          string   `json:"authPath"`
	GrokBin           string   `json:"grokBin"`
	Version           string   `json:"version,omitempty"`
	Models            []string `json:"models,omitempty"`
	DefaultModel      string   `json:"defaultModel,omitempty"`
	DefaultTimeoutSec int      `json:"defaultTimeoutSec"`
	CacheDir          string   `json:"cacheDir"`
}

func (r authResult) Failed() bool { return !r.OK }

func (t *tools) authStatus(ctx context.Context, _ struct{}) (authResult, error) {
	status := grok.Auth(ctx)
	return authResult{
		OK: status.OK, Message: status.Message, AuthPath: status.AuthPath, GrokBin: status.Bin, Version: status.Version,
		Models: status.Models, DefaultModel: status.DefaultModel,
		DefaultTimeoutSec: executor.DefaultTimeoutSec(), CacheDir: t.store.Dir(),
	}, nil
}
