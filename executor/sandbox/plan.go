// Package sandbox decides what a worker, a Grok that acts without asking, may touch.
// NewPlan turns a Request into a Plan, Plan.Vet refuses an unsafe one, and Plan.Prepare sets up its private Grok home.
//
// On Linux there are two layers. Ours is bubblewrap, for the view of the files and a process namespace.
// Inside it Grok applies a profile of its own, which alone can cut commands off from the network
// while the model stays in reach. On macOS there is only Grok's. Facts about Grok were seen on 1.0.41.
package sandbox

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"
)

// Unsandboxed is what every result must say when its plan is not Sandboxed.
const Unsandboxed = "MCP_GROK_SANDBOX=off: Grok ran without a sandbox, with all of your files and the network in reach."

// Request is what a caller asks of one run.
type Request struct {
	SessionID string `json:"sessionId"` // a UUID; it names the private Grok home
	Cwd       string `json:"cwd"`
	// Origin is the checkout that an isolated Cwd was made from. Its secrets are hidden too, and its build caches shared.
	Origin   string   `json:"origin,omitempty"`
	ReadOnly bool     `json:"readOnly,omitempty"`
	Network  bool     `json:"network,omitempty"`
	Model    string   `json:"model,omitempty"`    // empty for Grok's default
	MaxTurns int      `json:"maxTurns,omitempty"` // for each prompt; 0 for no limit
	Hide     []string `json:"hide,omitempty"`     // folders that the worker may not read, besides the state folder

	MCPServers []MCPServer `json:"mcpServers,omitempty"`
	// Allow and Deny are Grok's permission rules, such as "Bash(git *)". Deny wins.
	// With any Allow rule, a call that needs approval and matches none is refused.
	Allow   []string `json:"allow,omitempty"`
	Deny    []string `json:"deny,omitempty"`
	MCPOnly bool     `json:"mcpOnly,omitempty"` // no tools but those of MCPServers
}

// Plan is all that decides how one Grok is contained. Its JSON form holds no credential.
type Plan struct {
	Request   `json:"request"`
	Sandboxed bool     `json:"sandboxed"` // false only by the user's MCP_GROK_SANDBOX=off
	Program   string   `json:"program"`
	Args      []string `json:"args"`
	Home      string   `json:"grokHome"`
	Env       Env      `json:"env"`
	Tools     Tools    `json:"tools"`
	Profile   Profile  `json:"profile,omitzero"`
	Mounts    []Mount  `json:"mounts,omitempty"`
	// Secrets are the project's files that the worker may not read.
	Secrets []string `json:"secrets,omitempty"`
	// Guarded are the paths that the user's next command would run or obey. The sandbox cannot keep
	// a missing one from being created, so the caller compares them afterwards and puts them back.
	Guarded []string `json:"guarded,omitempty"`

	settings settings
	cache    string
	repo     repository
}

// NewPlan returns the vetted plan for a request. It writes nothing.
func NewPlan(request Request) (*Plan, error) {
	request, err := request.normal()
	if err != nil {
		return nil, err
	}
	p := &Plan{
		Request:   request,
		Sandboxed: !SandboxOff(),
		Program:   Program(),
		Home:      filepath.Join(sessionDir(request.SessionID), "grok"),
		Tools:     toolsFor(request),
	}
	if p.settings, err = readSettings(); err != nil {
		return nil, err
	}
	if err = p.survey(); err != nil {
		return nil, err
	}
	p.Env = p.environment()

	sandbox := "off"
	if p.Sandboxed {
		sandbox = profileName
		p.Mounts = p.mounts()
		p.Profile = p.profile(runtime.GOOS)
	}
	p.Args = []string{"--no-auto-update", "--sandbox", sandbox, "agent", "--no-leader", "stdio"}
	return p, p.Vet()
}

// Command is the command line that starts Grok. Run it in Cwd: that is what Grok makes writable.
func (p *Plan) Command() []string {
	grok := append([]string{p.Program}, p.Args...)
	if !p.EndsDescendants() {
		return grok
	}
	return append(p.bubblewrap(), grok...)
}

// EndsDescendants reports whether Command has a process namespace, so that all it starts ends with it, and it with its parent.
func (p *Plan) EndsDescendants() bool { return p.Sandboxed && runtime.GOOS == "linux" }

// MarshalJSON leaves out whatever could be a credential.
func (p Plan) MarshalJSON() ([]byte, error) {
	type printable Plan
	p.MCPServers = slices.Clone(p.MCPServers)
	for i, server := range p.MCPServers {
		p.MCPServers[i] = server.redacted()
	}
	return json.Marshal(printable(p))
}

// SandboxOff reports whether the user has turned the sandbox off.
func SandboxOff() bool { return os.Getenv("MCP_GROK_SANDBOX") == "off" }

// normal checks the request and resolves its paths.
func (r Request) normal() (Request, error) {
	if err := checkSessionID(r.SessionID); err != nil {
		return r, err
	}
	r.SessionID = strings.ToLower(r.SessionID)
	if !filepath.IsAbs(r.Cwd) {
		return r, fmt.Errorf("cwd %q is not an absolute path", r.Cwd)
	}
	if info, err := os.Stat(r.Cwd); err != nil {
		return r, fmt.Errorf("cwd: %w", err)
	} else if !info.IsDir() {
		return r, fmt.Errorf("cwd %s is not a folder", r.Cwd)
	}
	r.Cwd = resolve(r.Cwd)
	if !utf8.ValidString(r.Cwd) || strings.ContainsFunc(r.Cwd, unicode.IsControl) {
		return r, fmt.Errorf("cwd %q has a character that Grok cannot take in a path: rename the folder", r.Cwd)
	}
	if r.MCPOnly && len(r.MCPServers) == 0 {
		return r, errors.New("mcp-only leaves the worker no tools without an MCP server: name one in an MCP config")
	}
	for _, rule := range slices.Concat(r.Allow, r.Deny) {
		if err := checkRule(rule); err != nil {
			return r, err
		}
	}
	return r, cmp.Or(checkCwd(r.Cwd), checkServers(r.MCPServers))
}

func checkSessionID(id string) error {
	if parsed, err := uuid.Parse(id); err != nil || !strings.EqualFold(parsed.String(), id) {
		return fmt.Errorf("session id %q is not a UUID", id)
	}
	return nil
}
