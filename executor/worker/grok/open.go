package grok

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/coder/acp-go-sdk"

	"agent-intercom/executor/sandbox"
	"agent-intercom/executor/worker"
)

// rules go into the system prompt. They are fixed for the life of a session, so they hold for every mode.
const rules = `You work unattended on a task from another agent. If the project has an AGENTS.md, follow it.
You may be in a sandbox that refuses the network, writes outside the project, changes to git hooks and config, and reads of credentials.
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

func (s *Session) open(ctx context.Context) error {
	plan := s.plan
	request := openRequest{Cwd: plan.Cwd, MCPServers: mcpServers(plan)}
	request.Meta.SessionID, request.Meta.ApproveAll, request.Meta.Rules = plan.SessionID, plan.Tools.ApproveAll, rules
	request.Meta.Profile = agentProfile{"worker", "Works on a delegated task", plan.Tools.Only, plan.Tools.Removed, plan.MaxTurns}
	request.Meta.Hooks = json.RawMessage(`{"PreToolUse": [{"hookCallbackIds": ["mend"]}]}`)

	method := acp.AgentMethodSessionNew
	switch began := s.home.SessionCwd; {
	case began == plan.Cwd:
		method, request.SessionID = acp.AgentMethodSessionResume, plan.SessionID
	case began != "":
		return fail(worker.UnknownSession, plan.SessionID+" belongs to "+began)
	case s.options.Resume:
		return fail(worker.UnknownSession, "there is no session "+plan.SessionID)
	}
	opened, err := call[struct {
		Models struct {
			Current   string `json:"currentModelId"`
			Available []struct {
				ID string `json:"modelId"`
			} `json:"availableModels"`
		} `json:"models"`
	}](ctx, s, method, request)
	if err != nil {
		return err
	}

	s.server = plan.Server(cmp.Or(plan.Model, opened.Models.Current))

	// Given an unknown model by flag, Grok uses its default without a word. This call refuses one.
	if plan.Model != "" && plan.Model != opened.Models.Current {
		_, err := call[ignored](ctx, s, "session/set_model", struct {
			sessionRef
			Model string `json:"modelId"`
		}{s.ref, plan.Model})
		if worker.CauseOf(err) == worker.UnknownModel {
			var known []string
			for _, model := range opened.Models.Available {
				known = append(known, model.ID)
			}
			return fail(worker.UnknownModel, plan.Model+" is not among "+strings.Join(known, ", "))
		} else if err != nil {
			return err
		}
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

// checkTools compares what Grok last advertised with the plan.
func (s *Session) checkTools() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	// The tools of a per-run server are advertised too, as server__tool.
	extra := slices.DeleteFunc(slices.Clone(s.tools), func(name string) bool {
		return s.plan.Tools.Permits(name) || slices.ContainsFunc(s.plan.MCPServers, func(server sandbox.MCPServer) bool {
			return strings.HasPrefix(name, server.Name+"__")
		})
	})
	if len(extra) > 0 {
		return fail(worker.WrongTools, "it offers "+strings.Join(extra, ", "))
	}
	return nil
}
