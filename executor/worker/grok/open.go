package grok

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/coder/acp-go-sdk"

	"agent-intercom/executor/worker"
)

// rules go into the system prompt. They are fixed for the life of a session, so they hold for every mode.
const rules = `You work unattended on a task from another agent.
You may be in a sandbox that refuses hosts beyond its own loopback, writes outside the project, and changes to git hooks and config, and that shows credentials and .env files as empty.
Do not try to get around it: report what it refused.`

type openRequest struct {
	SessionID  string      `json:"sessionId,omitempty"`
	Cwd        string      `json:"cwd"`
	MCPServers []mcpServer `json:"mcpServers"`
	Meta       struct {
		SessionID  string          `json:"sessionId"`
		ApproveAll bool            `json:"yoloMode"`
		Rules      string          `json:"rules"`
		Profile    agentProfile    `json:"agentProfile"`
		Hooks      json.RawMessage `json:"x.ai/hooks"`
	} `json:"_meta"`
}

// agentProfile replaces the one that a resumed session had. Grok ignores one without a name and a description.
type agentProfile struct {
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Only        []string `json:"tools,omitempty"`
	Removed     []string `json:"disallowedTools"`
	MaxTurns    int      `json:"maxTurns,omitempty"`
}

// open opens the session, and returns once its model, servers and tools are the ones that were asked for.
func (s *Session) open(ctx context.Context) error {
	w := s.worker
	switch {
	case s.began != "" && s.began != s.box.Dir:
		return fail(worker.UnknownSession, w.SessionID+" belongs to "+s.began)
	case s.began == "" && w.Resume:
		return fail(worker.UnknownSession, "there is no session "+w.SessionID)
	}
	if err := s.openAs(ctx, s.began != ""); err != nil || s.canRead() {
		return err
	}
	// Grok does not say beforehand which set of file tools it has, and a list that names both would be dropped whole.
	if _, err := call[ignored](ctx, s, acp.AgentMethodSessionClose, s.ref); err != nil {
		return err
	}
	s.mu.Lock()
	s.tools = w.tools.withHashline()
	s.mu.Unlock()
	select {
	case <-s.advertised:
	default:
	}
	if err := s.openAs(ctx, true); err != nil || s.canRead() {
		return err
	}
	return fail(worker.WrongTools, "it offers a review no tool that reads files")
}

func (s *Session) openAs(ctx context.Context, resume bool) error {
	w := s.worker
	request := openRequest{Cwd: s.box.Dir, MCPServers: s.mcpServers()}
	request.Meta.SessionID, request.Meta.ApproveAll, request.Meta.Rules = w.SessionID, s.tools.ApproveAll, rules
	request.Meta.Profile = agentProfile{"worker", "Works on a delegated task", s.tools.Only, s.tools.Removed, w.MaxTurns}
	request.Meta.Hooks = json.RawMessage(`{"PreToolUse": [{"hookCallbackIds": ["before-tool"]}]}`)
	method := acp.AgentMethodSessionNew
	if resume {
		method, request.SessionID = acp.AgentMethodSessionResume, w.SessionID
	}
	opened, err := call[struct {
		Models models `json:"models"`
	}](ctx, s, method, request)
	if err != nil {
		return err
	}
	if err := s.chooseModel(ctx, opened.Models); err != nil {
		return err
	}
	if err := s.awaitServers(ctx); err != nil {
		return err
	}
	select {
	case <-s.advertised:
		return s.checkTools()
	case <-s.drained:
		return s.whyGone()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

type models struct {
	Current   string `json:"currentModelId"`
	Available []struct {
		ID string `json:"modelId"`
	} `json:"availableModels"`
}

// chooseModel uses a call that refuses an unknown model. Given one by flag, Grok would use its default without a word.
func (s *Session) chooseModel(ctx context.Context, offered models) error {
	wanted := cmp.Or(s.worker.Model, offered.Current)
	s.server = s.worker.server(wanted)
	if wanted == offered.Current {
		return nil
	}
	_, err := call[ignored](ctx, s, "session/set_model", struct {
		sessionRef
		Model string `json:"modelId"`
	}{s.ref, wanted})
	if worker.CauseOf(err) != worker.UnknownModel {
		return err
	}
	var known []string
	for _, model := range offered.Available {
		known = append(known, model.ID)
	}
	return fail(worker.UnknownModel, wanted+" is not among "+strings.Join(known, ", "))
}

// canRead is false for a review that has been left without a tool that reads files.
func (s *Session) canRead() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.worker.ReadOnly || s.worker.MCPOnly || slices.ContainsFunc(s.offered, readsFiles)
}

// checkTools compares what Grok last advertised with what it may have.
func (s *Session) checkTools() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	// The tools of a per-run server are advertised too, as server__tool.
	extra := slices.DeleteFunc(slices.Clone(s.offered), func(name string) bool {
		return s.tools.Permits(name) || slices.ContainsFunc(s.worker.MCPServers, func(server worker.MCPServer) bool {
			return strings.HasPrefix(name, server.Name+"__")
		})
	})
	if len(extra) > 0 {
		return fail(worker.WrongTools, "it offers "+strings.Join(extra, ", "))
	}
	return nil
}
