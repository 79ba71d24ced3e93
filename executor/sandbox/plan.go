// Package sandbox decides what a worker and its verify command may touch, and runs them within those limits.
// It knows nothing of any particular worker.
//
// NewPlan turns a Request into a Plan, and Start makes a Box from a plan once a probe has shown that its limits hold.
// On Linux a box is one bubblewrap, and on macOS one Seatbelt profile. Its first process is the init of package inside,
// and its only way to the network is package proxy.
package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"

	"agent-intercom/executor/evidence"
	"agent-intercom/executor/sandbox/proxy"
	"agent-intercom/internal/fspath"
)

// Unsandboxed is what every result must say when its plan is not Sandboxed.
const Unsandboxed = "MCP_GROK_SANDBOX=off: Grok ran without a sandbox, with all of your files and the network in reach."

// Request is what a caller asks of one sandbox.
type Request struct {
	// SessionID is a UUID. It names the folder that SessionDir returns.
	SessionID string `json:"sessionId"`
	// Cwd is a folder of the user's checkout, also if there is a Copy.
	Cwd string `json:"cwd"`
	// Copy, if set, takes the place of the checkout.
	Copy       *evidence.Copy `json:"copy,omitempty"`
	ReadOnly   bool           `json:"readOnly,omitempty"`
	Network    bool           `json:"network,omitempty"`
	AllowHosts []string       `json:"allowHosts,omitempty"`
	// Hide are folders that may not be read, besides the state folder. They are made if they do not exist.
	Hide  []string `json:"hide,omitempty"`
	Needs Needs    `json:"needs"`
}

// Needs is what a worker adds to a sandbox.
type Needs struct {
	// Read are paths that must be readable, even inside a hidden folder.
	Read []string `json:"read,omitempty"`
	// Programs are words of the command lines that it will start. One that names a file in a temp folder makes that file readable.
	Programs []string `json:"-"`
	// Write are folders of the worker's own. They are made if they do not exist.
	Write []string `json:"write,omitempty"`
	// Hide are the places of the worker's credentials.
	Hide []string `json:"hide,omitempty"`
	// KeyVariables are the variables that hold the worker's credentials. Commands get one only if the user gives its exact name.
	KeyVariables []string `json:"keyVariables,omitempty"`
	// Endpoints are the servers that the worker itself may call.
	Endpoints []proxy.Endpoint `json:"endpoints,omitempty"`
	// ExtraRoots is a file of certificate authorities that the endpoints may need.
	ExtraRoots string `json:"-"`
	// SessionCwd is the folder in which the worker's session began, if it cannot go on in any other.
	SessionCwd string `json:"-"`
}

// Plan is all that decides the limits of one sandbox. Its JSON form holds no credential.
type Plan struct {
	Request `json:"request"`
	// Sandboxed is false only by the user's MCP_GROK_SANDBOX=off.
	Sandboxed bool `json:"sandboxed"`
	// Dir is where commands start, as they see it.
	Dir    string       `json:"dir"`
	Env    Env          `json:"env"`
	Hosts  []proxy.Host `json:"hosts,omitempty"`
	Mounts []Mount      `json:"mounts,omitempty"`
	// Secrets are the project's files that read as empty.
	Secrets []string `json:"secrets,omitempty"`
	// Guarded are the paths that the user's next command would run or obey. The sandbox cannot keep
	// a missing one from being created, so the caller compares them afterwards and puts them back.
	Guarded []string `json:"guarded,omitempty"`

	// canMount is true where a folder can be shown at another path, which is under bubblewrap.
	canMount bool
	// copyMounted means that the Copy is seen at the checkout's path. Otherwise it is at its own, and the checkout is hidden.
	copyMounted bool
	// lacksCacheLayer means that a cache could not be given its overlay.
	lacksCacheLayer bool
	repo            repository // the checkout's, or the Copy's
	project         string     // the main checkout, by which grants and caches are kept
	grants          Grants
	withheld        []string // the user's variables that commands do not get
}

// NewPlan returns the vetted plan for a request. It writes nothing.
func NewPlan(request Request) (*Plan, error) { return newPlan(request, runtime.GOOS) }

func newPlan(request Request, system string) (*Plan, error) {
	request, err := request.normal()
	if err != nil {
		return nil, err
	}
	p := &Plan{Request: request, Sandboxed: !Off(), Dir: request.Cwd}
	p.canMount = p.Sandboxed && system == "linux"
	if p.Copy != nil {
		p.copyMounted = p.canMount && !fspath.Within(p.Needs.SessionCwd, p.Copy.Root)
		if !p.copyMounted {
			p.Dir = rebase(p.Cwd, p.Copy.Project, p.Copy.Root)
		}
	}
	if err := p.survey(); err != nil {
		return nil, err
	}
	if p.Hosts, err = p.allowedHosts(); err != nil {
		return nil, err
	}
	p.Env, p.withheld = p.environment()
	if p.Sandboxed {
		p.Mounts = p.mounts()
	}
	return p, p.Vet()
}

// Off reports whether the user has turned the sandbox off.
func Off() bool { return os.Getenv("MCP_GROK_SANDBOX") == "off" }

// closed reports whether commands reach the network only through the proxy.
func (p *Plan) closed() bool { return p.Sandboxed && !p.Network }

// Outside is the real place of a path that commands see. The two differ only in a Copy.
func (p *Plan) Outside(path string) string {
	if !p.copyMounted {
		return path
	}
	return rebase(path, p.Copy.Project, p.Copy.Root)
}

// Seen is the reverse of Outside.
func (p *Plan) Seen(path string) string {
	if !p.copyMounted {
		return path
	}
	return rebase(path, p.Copy.Root, p.Copy.Project)
}

// Repository is the real place of the repository that commands work in. It is the zero value if there is none.
func (p *Plan) Repository() evidence.Project { return p.repo.Project }

// CheckHosts refuses a list of allowed hosts that is malformed or too long.
func CheckHosts(hosts []string) error {
	const maxHosts = 100
	if len(hosts) > maxHosts {
		return fmt.Errorf("at most %d hosts can be allowed: use *.domain, or open the whole network", maxHosts)
	}
	for _, text := range hosts {
		h, err := proxy.ParseHost(text)
		if err != nil {
			return err
		}
		if h.Name == proxy.Localhost && h.Port < 1024 {
			return fmt.Errorf("%s cannot be opened, since a sandbox may not listen below port 1024: move that server to a higher port, or open the whole network", h)
		}
	}
	return nil
}

func (p *Plan) allowedHosts() ([]proxy.Host, error) {
	var hosts []proxy.Host
	for _, text := range slices.Concat(p.AllowHosts, p.grants.Host) {
		h, err := proxy.ParseHost(text)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(hosts, h) {
			hosts = append(hosts, h)
		}
	}
	return hosts, nil
}

// normal checks the request and resolves its paths.
func (r Request) normal() (Request, error) {
	if err := checkSessionID(r.SessionID); err != nil {
		return r, err
	}
	r.SessionID = strings.ToLower(r.SessionID)
	if !filepath.IsAbs(r.Cwd) {
		return r, fmt.Errorf("cwd %q is not an absolute path", r.Cwd)
	}
	info, err := os.Stat(r.Cwd)
	if err != nil {
		return r, fmt.Errorf("cwd: %w", err)
	}
	if !info.IsDir() {
		return r, fmt.Errorf("cwd %s is not a folder", r.Cwd)
	}
	r.Cwd = resolve(r.Cwd)
	if !utf8.ValidString(r.Cwd) || strings.ContainsFunc(r.Cwd, unicode.IsControl) {
		return r, fmt.Errorf("cwd %q has a character that a worker cannot take in a path: rename the folder", r.Cwd)
	}
	if r.Copy != nil {
		r.Copy = new(*r.Copy)
		r.Copy.Root = resolve(r.Copy.Root)
	}
	return r, checkCwd(r.Cwd)
}

func checkSessionID(id string) error {
	if parsed, err := uuid.Parse(id); err != nil || !strings.EqualFold(parsed.String(), id) {
		return fmt.Errorf("session id %q is not a UUID", id)
	}
	return nil
}
