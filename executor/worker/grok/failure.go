package grok

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/coder/acp-go-sdk"

	"agent-intercom/executor/remedy"
	"agent-intercom/executor/worker"
	"agent-intercom/internal/excerpt"
)

// maxDetail bounds the words of Grok or a server in a Failure.
const maxDetail = 600

func fail(cause worker.Cause, words string) *worker.Failure {
	what, cure := describe(cause)
	words = strings.TrimRight(excerpt.Line(words, maxDetail), ".")
	if words != "" {
		what += ": " + words
	}
	return &worker.Failure{Cause: cause, Detail: what, Remedy: cure, Next: remedies[cause].With()}
}

// remedies has the causes whose remedy names a command or an argument of ours.
var remedies = map[worker.Cause]remedy.Kind{worker.UnknownModel: remedy.ChooseModel, worker.TurnLimit: remedy.RaiseTurns}

func describe(c worker.Cause) (what, cure string) {
	switch c {
	case worker.NotInstalled:
		return "Grok Build is not installed", "Install it with `npm install -g @xai-official/grok`, or set GROK_BIN to its path."
	case worker.NotLoggedIn:
		return "Grok is not logged in", "Run `grok login`, or set a valid XAI_API_KEY."
	case worker.NoSubscription:
		return "Grok's server refused this account", "Check its subscription or credits, or log in to another with `grok login`."
	case worker.RateLimited:
		return "Grok is rate limited", "Wait a while, then continue the session."
	case worker.ServerDown:
		return "The model's server is down or out of reach", "Check the network and the server's status, then continue the session."
	case worker.UnknownModel:
		return "Unknown model", ""
	case worker.UnknownSession:
		return "The session cannot be resumed", "Give the id of a session that ran in this folder, or start a new task."
	case worker.TurnLimit:
		return "Grok reached the turn limit", ""
	case worker.OutputLimit:
		return "The model's reply reached its token limit", "Continue the session and ask for smaller steps."
	case worker.Refusal:
		return "The model refused the task", "Reword it, or do this part yourself."
	case worker.NoMCPServer:
		return "An MCP server of this run did not start", "Check its command or url. A command runs in the sandbox: give a server that needs a socket by url."
	case worker.WrongTools:
		return "Grok does not have the tools that were asked for, so nothing was run", "Unset MCP_GROK_REVIEW_TOOLS if it is set, or use Grok Build 1.0.41."
	case worker.Crashed:
		return "Grok stopped unexpectedly", "Continue the session; if it stops again, check that `grok -p hello` works."
	default:
		return "Grok failed", "Check that `grok -p hello` works, then continue the session."
	}
}

// The JSON-RPC codes that Grok gives a meaning.
const (
	codeAuth      = -32000
	codeRateLimit = -32003
)

// classify names the cause of an error reply. Most are "Internal error", with the cause in data:
// a string, or an object with an HTTP status.
func classify(reply *acp.RequestError) *worker.Failure {
	var data struct {
		Message string `json:"message"`
		Status  int    `json:"http_status"`
	}
	if raw, _ := json.Marshal(reply.Data); json.Unmarshal(raw, &data) != nil {
		_ = json.Unmarshal(raw, &data.Message)
	}
	return diagnose(reply.Code, data.Status, cmp.Or(data.Message, reply.Message), worker.Other)
}

// diagnose picks a cause by a JSON-RPC code, an HTTP status and Grok's words. Any may be missing.
func diagnose(code, status int, words string, cause worker.Cause) *worker.Failure {
	if _, rest, found := strings.Cut(words, "(status "); found && status == 0 {
		_, _ = fmt.Sscanf(rest, "%d", &status)
	}
	says := func(parts ...string) bool { return mentions(words, parts...) }

	switch {
	case status < 500 && says("subscription"), status == 402, status == 403 && says("credits", "spending limit", "billing", "license"):
		cause = worker.NoSubscription
	case status == 403:
		return &worker.Failure{Cause: worker.Refusal, Detail: "The model's server refused the request: " + strings.TrimRight(excerpt.Line(words, maxDetail), "."), Remedy: "Act on that reason, or reword the task."}
	case code == codeAuth, status == 401, says("unauthorized (401)", "not signed in", "incorrect api key"):
		cause = worker.NotLoggedIn
	case code == codeRateLimit, status == 429:
		cause = worker.RateLimited
	case status >= 500, says("error sending request", "stream error", "error stream", "timed out", "idle timeout"):
		cause = worker.ServerDown
	case says("unknown model"), status == 404 && says("model"):
		cause = worker.UnknownModel
	case says("max_tokens"):
		cause = worker.OutputLimit
	}
	return fail(cause, words)
}

func mentions(text string, parts ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
