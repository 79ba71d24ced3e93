// Package grok runs one live, contained Grok Build over ACP, and names the cause when it fails.
// What it knows of Grok's extensions and quirks was seen on 1.0.41.
package grok

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/acp-go-sdk"

	"agent-intercom/executor/contain"
)

const (
	startTimeout = 50 * time.Second
	closeTimeout = 2 * time.Second
)

// rules go into the system prompt. They are fixed for the life of a session, so they hold for every mode.
const rules = `You work unattended on a task from another agent. If the project has an AGENTS.md, follow it.
You may be in a sandbox that refuses the network, writes outside the project, changes to git hooks and config, and reads of credentials.
Do not try to get around it: report what it refused.`

// Options are a caller's hooks into a session.
type Options struct {
	// Resume requires the plan's session to exist. Without it, the session is resumed if it does and created if not.
	Resume bool
	// OnEvent is called in order, and Grok waits while it runs. Only a Silence comes from another goroutine.
	OnEvent func(Event)
	// OnQuestion answers ask_user_question, and may take as long as it needs. Its context ends with the turn.
	// After an error, or without OnQuestion, Grok is told that there is no answer.
	OnQuestion func(ctx context.Context, questions []Question) (string, error)
}

// Session is a live Grok with one open session. Prompt and Verify take turns; Interject and Close may be called at any time.
type Session struct {
	plan    *contain.Plan
	options Options
	ref     sessionRef
	home    *contain.Home
	process *process
	conn    *acp.Connection
	drained chan struct{} // closed after the last event
	close   func() error
	server  string // of the model; see [contain.Plan.Server]

	mending sync.Mutex
	breach  atomic.Pointer[Failure] // why mend ended Grok

	advertised chan struct{} // closed once Grok has named its tools

	mu    sync.Mutex
	turn  *turn    // nil between prompts
	tools []string // as last advertised
}

// Start starts Grok from a plan that passes Vet, and opens the plan's session. The context bounds only the start.
// Errors with a known cause are a *Failure.
func Start(ctx context.Context, plan *contain.Plan, options Options) (*Session, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fail(ServerDown, "Grok did not start in "+startTimeout.String()))
	defer cancel()
	s, err := launch(ctx, plan, options)
	if err != nil {
		return nil, err
	}
	if err := s.open(ctx); err != nil {
		_ = s.Close()
		return nil, err
	}
	go s.keepCovered()
	return s, nil
}

// Close ends Grok and everything that it or Verify started, and returns when they are gone. The session can be resumed.
func (s *Session) Close() error { return s.close() }

// launch starts Grok and confirms its sandbox.
func launch(ctx context.Context, plan *contain.Plan, options Options) (*Session, error) {
	if err := plan.Vet(); err != nil {
		return nil, err
	}
	if _, err := exec.LookPath(plan.Program); err != nil {
		return nil, fail(NotInstalled, "no program "+plan.Program)
	}
	s := &Session{plan: plan, options: options, ref: sessionRef{plan.SessionID}, drained: make(chan struct{}), advertised: make(chan struct{})}
	var err error
	if s.home, err = plan.Prepare(ctx); err != nil {
		return nil, err
	}
	if s.process, err = startProcess(plan); err != nil {
		return nil, errors.Join(err, s.home.Close())
	}
	s.connect()
	s.close = sync.OnceValue(s.shutDown)

	_, err = call[ignored](ctx, s, acp.AgentMethodInitialize, acp.InitializeRequest{ProtocolVersion: acp.ProtocolVersionNumber})
	if failure, ok := errors.AsType[*Failure](err); ok && failure.Cause == Crashed && plan.Sandboxed {
		if words := s.process.lastWords(); mentions(words, "bwrap", "sandbox", "landlock") {
			err = fail(NoSandbox, words)
		}
	} else if err == nil && plan.Sandboxed && !s.home.Enforced() {
		err = fail(NoSandbox, "Grok did not apply the sandbox profile")
	}
	if err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Session) shutDown() error {
	// Closing the session saves its transcript. Waiting for Grok to exit by itself would take two seconds more.
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	go func() {
		defer cancel()
		_, _ = acp.SendRequest[ignored](s.conn, ctx, acp.AgentMethodSessionClose, s.ref)
	}()
	<-ctx.Done()
	err := s.process.kill()
	<-s.drained
	return errors.Join(err, s.home.Close())
}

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
	request := openRequest{Cwd: plan.Cwd, MCPServers: mcpServers(plan.MCPServers)}
	request.Meta.SessionID, request.Meta.ApproveAll, request.Meta.Rules = plan.SessionID, plan.Tools.ApproveAll, rules
	request.Meta.Profile = agentProfile{"worker", "Works on a delegated task", plan.Tools.Only, plan.Tools.Removed, plan.MaxTurns}
	request.Meta.Hooks = json.RawMessage(`{"PreToolUse": [{"hookCallbackIds": ["mend"]}]}`)

	method := acp.AgentMethodSessionNew
	switch began := s.home.SessionCwd; {
	case began == plan.Cwd:
		method, request.SessionID = acp.AgentMethodSessionResume, plan.SessionID
	case began != "":
		return fail(UnknownSession, plan.SessionID+" belongs to "+began)
	case s.options.Resume:
		return fail(UnknownSession, "there is no session "+plan.SessionID)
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
		if failure, ok := errors.AsType[*Failure](err); ok && failure.Cause == UnknownModel {
			var known []string
			for _, model := range opened.Models.Available {
				known = append(known, model.ID)
			}
			return fail(UnknownModel, plan.Model+" is not among "+strings.Join(known, ", "))
		} else if err != nil {
			return err
		}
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
		return s.plan.Tools.Permits(name) || slices.ContainsFunc(s.plan.MCPServers, func(server contain.MCPServer) bool {
			return strings.HasPrefix(name, server.Name+"__")
		})
	})
	if len(extra) > 0 {
		return fail(WrongTools, "it offers "+strings.Join(extra, ", "))
	}
	return nil
}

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

func mcpServers(servers []contain.MCPServer) []mcpServer {
	list := func(values map[string]string) []nameValue {
		pairs := []nameValue{}
		for _, name := range slices.Sorted(maps.Keys(values)) {
			pairs = append(pairs, nameValue{name, values[name]})
		}
		return pairs
	}
	wire := make([]mcpServer, len(servers))
	for i, s := range servers {
		wire[i] = mcpServer{Name: s.Name, Command: s.Command, URL: s.URL, Args: append([]string{}, s.Args...), Env: list(s.Env), Headers: list(s.Headers)}
		if s.URL != "" {
			wire[i].Type = "http"
		}
		if s.Type == "sse" {
			wire[i].Type = s.Type
		}
	}
	return wire
}
