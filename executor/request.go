package executor

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"agent-intercom/executor/evidence"
	"agent-intercom/executor/sandbox"
	"agent-intercom/executor/worker"
	"agent-intercom/internal/fspath"
)

// Mode is the kind of call that started a job.
type Mode string

// The modes.
const (
	Execute  Mode = "execute"
	Review   Mode = "review"
	Continue Mode = "continue"
)

// User as an advisor is the person at the caller's client.
const User = "user"

// Limits of a request.
const (
	MaxPrompt      = 4 << 20
	MaxFixAttempts = 5
	maxSeconds     = 7 * 24 * 60 * 60
)

// Request asks for a job. A zero value means the default; in Store.Continue it means what the task had.
type Request struct {
	Mode      Mode   `json:"mode"`
	Prompt    string `json:"-"` // kept in a file of its own
	Cwd       string `json:"cwd"`
	SessionID string `json:"sessionId"` // a UUID: resumed if known, else created

	Model    string `json:"model,omitempty"`
	MaxTurns int    `json:"maxTurns,omitempty"`
	Checks
	Protect []string `json:"protect"`

	// Base makes a review compare with the merge base of HEAD and this commit, in place of HEAD.
	Base string `json:"base,omitempty"`
	// Refresh first brings the project's present state into an isolated job's copy.
	Refresh bool `json:"refresh,omitempty"`

	ReadOnly bool  `json:"readOnly,omitempty"`
	Network  *bool `json:"network,omitempty"`
	Isolate  bool  `json:"isolate,omitempty"`
	// AllowHosts are the hosts that commands may reach while the network is closed.
	AllowHosts []string `json:"allowHosts"`

	MCPServers []worker.MCPServer `json:"mcpServers"`
	Allow      []string           `json:"allow"`
	Deny       []string           `json:"deny"`
	MCPOnly    bool               `json:"mcpOnly,omitempty"`

	// Brief leaves Run out of the result, as run_task does.
	Brief bool `json:"brief,omitempty"`

	Caller  string `json:"caller,omitempty"`  // the peer that is told the result, if any
	Scope   string `json:"scope,omitempty"`   // the caller's, on the intercom
	Advisor string `json:"advisor,omitempty"` // the peer that is asked, or User; the caller by default
}

// Checks are the terms that an answer can change while the worker runs.
type Checks struct {
	TimeoutSec       int    `json:"timeoutSec,omitempty"` // for each turn of the worker; an answer starts it anew
	VerifyCommand    string `json:"verifyCommand,omitempty"`
	VerifyTimeoutSec int    `json:"verifyTimeoutSec,omitempty"`
	FixAttempts      *int   `json:"fixAttempts,omitempty"`
	// AllowTestChanges is for a task whose purpose is to change tests. A follow-up does not inherit it.
	AllowTestChanges bool `json:"allowTestChanges,omitempty"`
}

// check refuses what cannot work, and gives the rest one spelling.
func (r *Request) check() error {
	r.Prompt = strings.TrimPrefix(r.Prompt, "\ufeff")
	r.VerifyCommand = strings.ReplaceAll(r.VerifyCommand, "\r\n", "\n") // Bash would take the CR for part of a word.
	switch {
	case sandbox.Inside():
		return errors.New("a job's worker cannot start or continue jobs; do the work directly")
	case strings.TrimSpace(r.Prompt) == "" && !r.Refresh:
		return errors.New("the prompt is empty; say what Grok should do")
	case len(r.Prompt) > MaxPrompt:
		return fmt.Errorf("the prompt is too long: the limit is %d bytes; put the text in a file of the project and name that", MaxPrompt)
	case !utf8.ValidString(r.Prompt):
		return errors.New("the prompt is not UTF-8 text; convert it, for instance with iconv")
	case r.MaxTurns < 0:
		return refuseArgument(MaxTurnsArgument, "must be above 0")
	case r.TimeoutSec < 0 || r.TimeoutSec > maxSeconds:
		return refuseArgument(TimeoutArgument, "must be from 1 to %d", maxSeconds)
	case r.VerifyTimeoutSec < 0 || r.VerifyTimeoutSec > maxSeconds:
		return refuseArgument(VerifyTimeoutArgument, "must be from 1 to %d", maxSeconds)
	case r.MaxFixes() < 0 || r.MaxFixes() > MaxFixAttempts:
		return refuseArgument(FixAttemptsArgument, "must be from 0 to %d", MaxFixAttempts)
	case r.VerifyCommand != "" && strings.TrimSpace(r.VerifyCommand) == "":
		return refuseArgument(VerifyArgument, "is blank, and would always pass; give a command or leave it out")
	case r.ReadOnly && r.Refresh:
		return errors.New("a read-only run changes nothing, so it cannot refresh a copy")
	case r.Base != "" && r.Mode != Review:
		return errors.New("only a new review takes a base")
	case r.ReadOnly && (r.Isolate || r.VerifyCommand != ""):
		return errors.New("a read-only run changes nothing, so it takes neither isolate nor a verify command")
	}
	if r.SessionID != "" {
		id, err := uuid.Parse(r.SessionID)
		if err != nil {
			return &Refusal{Argument: SessionArgument, Cause: fmt.Errorf("%.60q is not a UUID", r.SessionID), Remedy: UseEarlierSession}
		}
		r.SessionID = id.String()
	}
	if err := sandbox.CheckHosts(r.AllowHosts); err != nil {
		return err
	}
	if err := evidence.CheckProtect(r.Protect); err != nil {
		return err
	}
	var err error
	r.Cwd, err = folder(r.Cwd)
	return err
}

func folder(cwd string) (string, error) {
	if !filepath.IsAbs(cwd) {
		return "", fmt.Errorf("cwd %.200q is not an absolute path; give the project's full path", cwd)
	}
	resolved, err := filepath.EvalSymlinks(cwd + string(filepath.Separator))
	if err != nil {
		return "", fmt.Errorf("cwd %.200q is not a folder that exists; give the project's full path (%w)", cwd, err)
	}
	return fspath.Spelling(resolved), nil
}

// over returns the request with what it leaves open filled in from the one that it continues.
func (r Request) over(earlier Request) Request {
	r.SessionID = earlier.SessionID
	r.Model = cmp.Or(r.Model, earlier.Model)
	r.MaxTurns = cmp.Or(r.MaxTurns, earlier.MaxTurns)
	r.TimeoutSec = cmp.Or(r.TimeoutSec, earlier.TimeoutSec)
	r.VerifyTimeoutSec = cmp.Or(r.VerifyTimeoutSec, earlier.VerifyTimeoutSec)
	r.FixAttempts = cmp.Or(r.FixAttempts, earlier.FixAttempts)
	r.Advisor = cmp.Or(r.Advisor, earlier.Advisor)
	r.MCPOnly = r.MCPOnly || earlier.MCPOnly
	if !r.ReadOnly {
		r.VerifyCommand = cmp.Or(r.VerifyCommand, earlier.VerifyCommand)
	}
	if r.Protect == nil {
		r.Protect = earlier.Protect
	}
	if r.Deny == nil {
		r.Deny = earlier.Deny
	}
	return r
}

// answering is like over, for an answer to a job's question. The job also keeps the network, servers and rules that it was started with.
func (r Request) answering(task Request) Request {
	r.Mode, r.Brief, r.Isolate, r.ReadOnly = task.Mode, task.Brief, task.Isolate, task.ReadOnly
	r.Base, r.AllowTestChanges = task.Base, r.AllowTestChanges || task.AllowTestChanges
	r = r.over(task)
	if r.Caller == "" || r.Caller == task.Advisor {
		r.Caller, r.Scope = task.Caller, task.Scope
	}
	r.Network = cmp.Or(r.Network, task.Network)
	if r.MCPServers == nil {
		r.MCPServers = task.MCPServers
	}
	if r.AllowHosts == nil {
		r.AllowHosts = task.AllowHosts
	}
	if r.Allow == nil {
		r.Allow = task.Allow
	}
	return r
}

// sameWorker reports whether a Grok that was started for task will do for r.
func (r Request) sameWorker(task Request) bool {
	task.Prompt, task.Checks, task.Caller, task.Scope = r.Prompt, r.Checks, r.Caller, r.Scope
	task.Network, r.Network = new(task.NetworkOpen()), new(r.NetworkOpen())
	return reflect.DeepEqual(r, task)
}

// NetworkOpen reports whether commands get the whole network.
func (r *Request) NetworkOpen() bool { return r.Network != nil && *r.Network }

// MaxFixes is how many fix rounds the job may spend.
func (r *Request) MaxFixes() int { return *cmp.Or(r.FixAttempts, new(2)) }

// Timeout bounds one turn of the worker.
func (r *Request) Timeout() time.Duration { return seconds(cmp.Or(r.TimeoutSec, DefaultTimeoutSec())) }

// VerifyTimeout bounds one run of the verify command.
func (r *Request) VerifyTimeout() time.Duration { return seconds(cmp.Or(r.VerifyTimeoutSec, 300)) }
