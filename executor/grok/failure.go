package grok

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/coder/acp-go-sdk"

	"agent-intercom/internal/excerpt"
)

// Cause is why a run failed, in a form that a program can compare.
type Cause string

// The causes. None is a fault in the worker's code, so a fix round would not help.
const (
	NotInstalled   Cause = "not_installed"
	NotLoggedIn    Cause = "not_logged_in"
	NoSubscription Cause = "no_subscription"
	RateLimited    Cause = "rate_limited"
	ServerDown     Cause = "server_down"
	NoSandbox      Cause = "no_sandbox"
	UnknownModel   Cause = "unknown_model"
	UnknownSession Cause = "unknown_session"
	TurnLimit      Cause = "turn_limit"
	OutputLimit    Cause = "output_limit"
	Refusal        Cause = "refusal"
	NoCommand      Cause = "no_command"
	NoMCPServer    Cause = "no_mcp_server"
	WrongTools     Cause = "wrong_tools"
	Crashed        Cause = "crashed"
	Other          Cause = "other"
)

// Failure is an error with a known cause.
type Failure struct {
	Cause  Cause
	Detail string // what happened, with Grok's own words if it gave any
	Remedy string
}

func (f *Failure) Error() string { return f.Detail + ". " + f.Remedy }

// CauseOf is the cause of a Failure, and "" for any other error.
func CauseOf(err error) Cause {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure.Cause
	}
	return ""
}

// maxDetail bounds the words of Grok or a server in a Failure.
const maxDetail = 600

func fail(cause Cause, words string) *Failure {
	what, remedy := cause.describe()
	if words = strings.TrimRight(excerpt.Line(words, maxDetail), "."); words != "" {
		what += ": " + words
	}
	return &Failure{Cause: cause, Detail: what, Remedy: remedy}
}

func (c Cause) describe() (what, remedy string) {
	switch c {
	case NotInstalled:
		return "Grok Build is not installed", "Install it with `npm install -g @xai-official/grok`, or set GROK_BIN to its path."
	case NotLoggedIn:
		return "Grok is not logged in", "Run `grok login`, or set a valid XAI_API_KEY."
	case NoSubscription:
		return "Grok's server refused this account", "Check its subscription or credits, or log in to another with `grok login`."
	case RateLimited:
		return "Grok is rate limited", "Wait a while, then continue the session."
	case ServerDown:
		return "The model's server is down or out of reach", "Check the network and the server's status, then continue the session."
	case NoSandbox:
		remedy = "To run without a sandbox, the user can set MCP_GROK_SANDBOX=off."
		if runtime.GOOS == "linux" {
			remedy = "Install bubblewrap (`apt install bubblewrap`, `dnf install bubblewrap`); it needs nested user namespaces, and Linux 5.13 or later with Landlock. " + remedy
		}
		return "The sandbox is unavailable", remedy
	case UnknownModel:
		return "Unknown model", "Choose one that auth_status lists."
	case UnknownSession:
		return "The session cannot be resumed", "Give the id of a session that ran in this cwd, or start a new task."
	case TurnLimit:
		return "Grok reached the turn limit", "Raise max_turns, or continue the session."
	case OutputLimit:
		return "The model's reply reached its token limit", "Continue the session and ask for smaller steps."
	case Refusal:
		return "The model refused the task", "Reword it, or do this part yourself."
	case NoCommand:
		return "The verify command cannot run", "Correct verify_command: bash runs it in cwd, with the server's PATH."
	case NoMCPServer:
		return "An MCP server of this run did not start", "Check its command or url. A command runs in the sandbox: give a server that needs a socket by url."
	case WrongTools:
		return "Grok did not limit its tools as asked, so nothing was run", "Unset MCP_GROK_REVIEW_TOOLS if it is set, or use Grok Build 1.0.41."
	case Crashed:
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
func classify(reply *acp.RequestError) *Failure {
	var data struct {
		Message string `json:"message"`
		Status  int    `json:"http_status"`
	}
	if raw, _ := json.Marshal(reply.Data); json.Unmarshal(raw, &data) != nil {
		_ = json.Unmarshal(raw, &data.Message)
	}
	return diagnose(reply.Code, data.Status, cmp.Or(data.Message, reply.Message), Other)
}

// diagnose picks a cause by a JSON-RPC code, an HTTP status and Grok's words. Any may be missing.
func diagnose(code, status int, words string, cause Cause) *Failure {
	if _, rest, found := strings.Cut(words, "(status "); found && status == 0 {
		_, _ = fmt.Sscanf(rest, "%d", &status)
	}
	says := func(parts ...string) bool { return mentions(words, parts...) }

	switch {
	case says("subscription"), status == 402, status == 403:
		cause = NoSubscription
	case code == codeAuth, status == 401, says("unauthorized (401)", "not signed in", "incorrect api key"):
		cause = NotLoggedIn
	case code == codeRateLimit, status == 429:
		cause = RateLimited
	case status >= 500, says("error sending request", "stream error", "error stream", "timed out", "idle timeout"):
		cause = ServerDown
	case says("unknown model"), status == 404 && says("model"):
		cause = UnknownModel
	case says("max_tokens"):
		cause = OutputLimit
	}
	return fail(cause, words)
}

func mentions(text string, parts ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
