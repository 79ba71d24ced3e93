package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agent-intercom/executor/sandbox/proxy"
	"agent-intercom/internal/atomicfile"
	"agent-intercom/internal/fspath"
	"agent-intercom/internal/host"
	"agent-intercom/internal/lazy"
	"agent-intercom/internal/lock"
)

// GrantKind is the limit that a grant lifts.
type GrantKind string

// The kinds of grant.
const (
	GrantRead  GrantKind = "read"
	GrantWrite GrantKind = "write"
	GrantEnv   GrantKind = "env"
	GrantHost  GrantKind = "host"
)

// GrantKinds lists the kinds.
func GrantKinds() []GrantKind { return []GrantKind{GrantRead, GrantWrite, GrantEnv, GrantHost} }

// Grants are the limits that the user has lifted for one project. They are kept in the state folder, which no worker can reach.
type Grants struct {
	// Project is the main checkout. Its linked worktrees and isolated jobs share its grants.
	Project string   `json:"project"`
	Read    []string `json:"read,omitempty"`
	// Write are paths that are made if they are missing: a folder if the path ends in a slash, and else a file.
	Write []string `json:"write,omitempty"`
	Env   []string `json:"env,omitempty"`
	Host  []string `json:"host,omitempty"`
}

// Of returns the list of one kind, or nil for an unknown kind.
func (g *Grants) Of(kind GrantKind) *[]string {
	return map[GrantKind]*[]string{GrantRead: &g.Read, GrantWrite: &g.Write, GrantEnv: &g.Env, GrantHost: &g.Host}[kind]
}

// ProjectGrants returns the grants of the project around cwd.
func ProjectGrants(cwd string) (Grants, error) {
	cwd = resolve(cwd)
	if !isDir(cwd) {
		return Grants{}, fmt.Errorf("%s is not a folder", cwd)
	}
	if err := checkCwd(cwd); err != nil {
		return Grants{}, err
	}
	checkout, err := findRepository(cwd)
	if err != nil {
		return Grants{}, err
	}
	return readGrants(cmp.Or(checkout.mainCheckout(), cwd))
}

// Grant lifts one limit for the project around cwd, and returns the value as it is kept. A path may be relative to cwd.
func Grant(ctx context.Context, cwd string, kind GrantKind, value string) (string, error) {
	return changeGrants(ctx, cwd, kind, value, func(list []string, value string) ([]string, error) {
		var err error
		switch kind {
		case GrantRead, GrantWrite:
			err = checkGrantedPath(kind, resolve(value))
		case GrantHost:
			err = CheckHosts([]string{value})
		case GrantEnv:
		}
		return sortedSet(append(list, value)), err
	})
}

// Revoke takes a grant back.
func Revoke(ctx context.Context, cwd string, kind GrantKind, value string) (string, error) {
	return changeGrants(ctx, cwd, kind, value, func(list []string, value string) ([]string, error) {
		i := slices.IndexFunc(list, func(granted string) bool { return strings.TrimSuffix(granted, "/") == strings.TrimSuffix(value, "/") })
		if i < 0 {
			return nil, fmt.Errorf("this project has no grant of %s %s", kind, value)
		}
		return slices.Delete(list, i, i+1), nil
	})
}

func changeGrants(ctx context.Context, cwd string, kind GrantKind, value string, change func([]string, string) ([]string, error)) (string, error) {
	if Inside() {
		return "", errors.New("a job cannot change its own limits: ask the user to")
	}
	value, err := grantValue(resolve(cwd), kind, value)
	if err != nil {
		return "", err
	}
	held, err := lock.Wait(ctx, filepath.Join(grantsDir(), "lock"), lock.Exclusive)
	if err != nil {
		return "", err
	}
	defer held.Close()
	grants, err := ProjectGrants(cwd)
	if err != nil {
		return "", err
	}
	list := grants.Of(kind)
	if *list, err = change(*list, value); err != nil {
		return "", err
	}
	data, err := json.MarshalIndent(grants, "", "  ")
	if err != nil {
		return "", err
	}
	return value, atomicfile.Write(grantsFile(grants.Project), append(data, '\n'), atomicfile.Options{})
}

var variablePattern = lazy.Regexp(`^[A-Za-z_][\w.*-]*$`)

// grantValue checks a value and gives it one spelling.
func grantValue(cwd string, kind GrantKind, value string) (string, error) {
	switch {
	case new(Grants).Of(kind) == nil:
		return "", fmt.Errorf("%.40q is not a kind of grant: write read, write, env or host", kind)
	case kind == GrantHost:
		h, err := proxy.ParseHost(value)
		return h.String(), err
	case kind == GrantEnv && !variablePattern().MatchString(value):
		return "", errors.New("give the name of a variable without its value, such as DATABASE_URL, or a pattern such as APP_*")
	case kind == GrantEnv:
		return value, nil
	case value == "":
		return "", errors.New("the path is empty")
	}
	path := absolute(cwd, value)
	looksLikeFile := strings.Contains(filepath.Base(path)[1:], ".") && !strings.HasSuffix(value, "/")
	if kind == GrantWrite && (isDir(path) || !exists(path) && !looksLikeFile && !fspath.Within(path, "/dev")) {
		return strings.TrimSuffix(path, "/") + "/", nil
	}
	return path, nil
}

func checkGrantedPath(kind GrantKind, path string) error {
	if fspath.Within(home(), path) {
		return fmt.Errorf("%s is or contains your home folder, with all of your logins: grant only what is needed in it", path)
	}
	for _, own := range []string{resolve(host.StateDir()), sessionsDir(), cachesDir()} {
		if fspath.Within(path, own) {
			return fmt.Errorf("%s holds the mail, jobs or grants of %s, which no job may reach", path, host.Product)
		}
	}
	if path == "/dev" {
		return errors.New("grant one device at a time, such as /dev/kvm")
	}
	if kind == GrantRead && slices.Contains([]string{"/tmp", "/var/tmp", "/run"}, path) {
		return fmt.Errorf("a job has a %s of its own, which it must be able to write: grant what is needed in yours", path)
	}
	return nil
}

func grantsDir() string                { return filepath.Join(host.StateDir(), "grants") }
func grantsFile(project string) string { return filepath.Join(grantsDir(), shortHash(project)+".json") }

func readGrants(project string) (Grants, error) {
	grants := Grants{Project: project}
	data, err := os.ReadFile(grantsFile(project))
	if errors.Is(err, fs.ErrNotExist) {
		return grants, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &grants)
	}
	if err != nil {
		return grants, fmt.Errorf("the grants in %s cannot be read (%w): delete that file, and grant them again", grantsFile(project), err)
	}
	return grants, nil
}

// readable are the paths that the user has opened for reading.
func (p *Plan) readable() []string { return append(userPaths("MCP_GROK_READABLE"), p.grants.Read...) }

// writable are the paths that the user has opened for writing.
func (p *Plan) writable() []string { return append(userPaths("MCP_GROK_WRITABLE"), p.grants.Write...) }

// opened are the resolved paths below which nothing is hidden.
func (p *Plan) opened() (paths []string) {
	for _, path := range p.readable() {
		paths = append(paths, resolve(path))
	}
	// A folder that may be written keeps the credentials inside it hidden, but a credential that may be written is open.
	for _, path := range p.grants.Write {
		if !isDir(path) {
			paths = append(paths, resolve(path))
		}
	}
	return paths
}
