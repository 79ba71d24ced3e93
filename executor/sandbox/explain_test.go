package sandbox

import (
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"

	"agent-intercom/e2e/rig"
	"agent-intercom/executor/evidence"
)

func TestExplain(t *testing.T) {
	w := rig.New(t).WithHome("Zoë's home").With("SHOP_SETTINGS=dummy", "DEBUG=1", "READ_QUIETLY=dummy")
	w.Adopt()
	w.Write("~/.aws/credentials", "x")
	w.Write("~/.gradle/gradle.properties", "nexusUser=dummy\n")
	w.Write("settings.py", "mode = os.environ.get('READ_QUIETLY')\n")
	commit(w)
	w.Write("my app/.env", "x")
	w.Write("config/.env", "export DATABASE_URL=dummy\n")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	w.Check(err)
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	p := plan(w, Request{AllowHosts: []string{"registry.test"}})
	type failure struct{ line, output, refused string }
	certain, possible := func(words string) Limit { return Limit{words, true} }, func(words string) Limit { return Limit{words, false} }
	unexplained := possible("grant env READ_QUIETLY") // Only the project's code points to it.
	for f, want := range map[failure]Limit{
		{output: "/usr/bin/touch: cannot touch '/opt/x/y': Read-only file system"}:           certain("grant write /opt/x/"),
		{output: "touch: cannot touch " + w.Path("~/notes") + ": Read-only file system"}:     certain(w.Path("~/notes")),
		{output: "cat: " + w.Path("~/.aws/credentials") + ": No such file or directory"}:     certain("grant read"),
		{output: "open " + w.Path("my app/.env") + ": read-only file system"}:                certain("my app/.env"),
		{output: "loaded 0 variables from .env\nFAIL"}:                                       possible("config/.env"),
		{output: "KeyError: 'DATABASE_URL'"}:                                                 certain("config/.env, which sets DATABASE_URL"),
		{output: "not ok 1 - rejects a missing DATABASE_URL"}:                                possible("config/.env"),
		{output: "  ✕ throws if .env is missing (3 ms)"}:                                     possible("config/.env"),
		{output: `got "no url", want "DATABASE_URL is required"`}:                            possible("config/.env"),
		{output: "> 12 |   throw new Error('SHOP_SETTINGS is not set')"}:                     possible("grant env SHOP_SETTINGS"),
		{output: "FAILED t.py::test_missing[SHOP_SETTINGS]"}:                                 possible("grant env SHOP_SETTINGS"),
		{output: "shop_settings\n  Field required"}:                                          possible("grant env SHOP_SETTINGS"),
		{output: "mkdir: cannot create directory '.tool': Read-only file system"}:            possible("grant write PATH"),
		{output: "Read-only file system: '" + w.Path("~/.config/tool") + "'"}:                certain(".config/tool'`"),
		{output: "> Could not get unknown property 'nexusUser' for Credentials"}:             certain("gradle.properties"),
		{output: "> Could not get unknown property 'misspelt' for root project"}:             unexplained,
		{output: "npm error code E401"}:                                                      possible("hides the credentials in"),
		{output: "E   KeyError: 'SHOP_SETTINGS'"}:                                            certain("grant env SHOP_SETTINGS"),
		{output: "Error: set SHOP_SETTINGS first"}:                                           certain("grant env SHOP_SETTINGS"),
		{output: "SKIPPED: SHOP_SETTINGS is not set\nFAILED test_sum"}:                       possible("grant env SHOP_SETTINGS"),
		{output: "    mode = os.environ.get('SHOP_SETTINGS')\nAssertionError"}:               possible("grant env SHOP_SETTINGS"),
		{line: `test -n "$SHOP_SETTINGS"`}:                                                   certain("grant env SHOP_SETTINGS"),
		{line: `run ${SHOP_SETTINGS:-none}`}:                                                 possible("grant env SHOP_SETTINGS"),
		{output: "curl: (56) CONNECT tunnel failed, response 403", refused: "pkg.test"}:      certain(`allow_hosts with "pkg.test"`),
		{output: "FAIL: got 41", refused: "telemetry.test"}:                                  possible("grant host telemetry.test"),
		{output: "Error: getaddrinfo EAI_AGAIN api.shop.test"}:                               certain("grant host api.shop.test"),
		{output: "socket.gaierror: [Errno -3] Temporary failure in name resolution"}:         certain("network: true"),
		{output: "dial tcp 127.0.0.1:" + port + ": connect: connection refused"}:             certain("localhost:" + port),
		{output: "    connect(('localhost', " + port + "))\n[Errno 111] Connection refused"}: possible("localhost:" + port),
		{output: "dial tcp 127.0.0.1:5432: connect: connection refused"}:                     unexplained,
		{output: "dial tcp: lookup nowhere.invalid: no such host"}:                           unexplained,
		{output: "/usr/lib/db.py: Device or resource busy"}:                                  unexplained,
		{output: "DEBUG row is missing"}:                                                     unexplained,
		{output: "--- FAIL: TestDenied: want permission denied, got nil"}:                    unexplained,
		{output: "sh: ./run.sh: Permission denied"}:                                          unexplained,
		{output: "open testdata/x: no such file or directory"}:                               unexplained,
	} {
		got := p.ExplainFailure(t.Context(), f.line, f.output, strings.Fields(f.refused))
		if !strings.Contains(got.Text, want.Text) || got.Certain != want.Certain || strings.Contains(got.Text, "dummy") {
			t.Errorf("%+v: got %+v, want %+v", f, got, want)
		}
	}
}

func TestCauseOfAMissingSandbox(t *testing.T) {
	w := newWorld(t)
	for i, c := range []struct{ file, text, complaint, want string }{
		{"proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n", "bwrap: setting up uid map: Permission denied", "bwrap-userns-restrict"},
		{"none", "", "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted", "AppArmor"},
		{".dockerenv", "", "bwrap: Creating new namespace failed: Operation not permitted", "container does not allow"},
		{"none", "", "bwrap: Can't mount proc on /newroot/proc: Operation not permitted", "container does not allow"},
		{"proc/sys/user/max_user_namespaces", "0\n", "bwrap: Creating new namespace failed: No space left on device", "max_user_namespaces"},
		{"none", "", "bwrap: Unknown option --as-pid-1", "too old"},
	} {
		root := w.Path(fmt.Sprint("root", i))
		w.Write(filepath.Join(root, c.file), c.text)
		if got := diagnoseComplaint(c.complaint, root).Error(); !strings.Contains(got, c.want) || !strings.Contains(got, c.complaint) {
			t.Errorf("%s: %s", c.complaint, got)
		}
	}
}

func TestRegistrySettingsKeepTheirAddresses(t *testing.T) {
	w := newWorld(t)
	for name, c := range map[string]struct{ text, want string }{
		".npmrc": {
			"\ufeffregistry=https://u:dummy@npm.test/\r\n@a:registry = https://a.test\r\n//npm.test:8443/:_authToken=dummy\n_auth = dummy\n; old dummy\nhttps-proxy=http://proxy.test\nnode-linker=hoisted\n",
			"registry=https://npm.test/\n@a:registry = https://a.test\nnode-linker=hoisted\n",
		},
		".yarnrc.yml":         {"npmScopes:\n  a:\n    npmRegistryServer: \"https://a.test\"\n    npmAuthToken: dummy\n", "npmScopes:\n  a:\n    npmRegistryServer: \"https://a.test\"\n    npmAuthToken: \"\"\n"},
		"query/.npmrc":        {"registry=https://npm.test/?token=dummy\n@a:registry=https://u:du/mmy@a.test\n@b:registry=https://b.test:8443/@b\n", "registry=https://npm.test/\n@a:registry=https://a.test\n@b:registry=https://b.test:8443/@b\n"},
		"path/.npmrc":         {"registry=https://npm.test/dummyDUMMY123456/npm-releases-local-2/\n", "registry=https://npm.test/withheld/npm-releases-local-2/\n"},
		"block/.yarnrc.yml":   {"npmAuthToken: >-\n  dummy\nnpmAuthIdent:\n  u:dummy\nnodeLinker: pnp\n", "npmAuthToken: \"\"\nnpmAuthIdent: \"\"\nnodeLinker: pnp\n"},
		"a/gradle.properties": {"slack=https://hooks.test/dummy\norg.gradle.project.nexus=dummy\n", ""},
		"pip.conf":            {"[global]\nindex-url = https://u:dummy@pypi.test/simple\n", "[global]\nindex-url = https://pypi.test/simple\n"},
		"gradle.properties":   {"org.gradle.jvmargs=-Xmx2g\nrepoUrl=https://m.test\nnexusPw=dummy\nsigning=a\\\ndummy\n", "org.gradle.jvmargs=-Xmx2g\nrepoUrl=https://m.test\n"},
		"config":              {"---\nBUNDLE_GEMS__TEST: \"u:dummy\"\nBUNDLE_PATH: \"vendor\"\n", "BUNDLE_PATH: \"vendor\"\n"},
		"config.toml":         {"[registries]\na = { index = \"x\", token = \"dummy\" }\n[build]\njobs = 2\n", "[registries]\n[build]\njobs = 2\n"},
		"settings.xml":        {"<settings><servers>\n<server>dummy</server></servers><mirror>https://m.test</mirror></settings>", "<settings><mirror>https://m.test</mirror></settings>"},
	} {
		w.Write(name, c.text)
		if got := string(redact(w.Path(name), true)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestSeatbeltProfile(t *testing.T) {
	w := newWorld(t)
	for _, file := range []string{"~/.ssh/id", "~/.zsh_sessions/1", "~/copy/file"} {
		w.Write(file, "")
	}
	commit(w)
	w.Write("app/.env", "")
	profile := func(r Request) (*Plan, string) {
		r.SessionID, r.Cwd = uuid.NewString(), w.Project
		p, err := newPlan(r, "darwin")
		w.Check(err)
		return p, p.seatbelt("/private/tmp/job")
	}
	inOrder := func(text string, rules ...string) {
		t.Helper()
		for _, rule := range rules {
			_, rest, found := strings.Cut(text, rule)
			if !found {
				t.Fatalf("no %s in:\n%s", rule, text)
			}
			text = rest
		}
	}
	hidden := func(path string) string {
		return fmt.Sprintf("(deny file-read-data file-write* (subpath %q))", w.Path(path))
	}

	p, text := profile(Request{})
	inOrder(text, "(deny file-write*)", hidden(sessionsDir()), fmt.Sprintf("(allow file-read-data (subpath %q))", p.supportDir()), hidden("~/.ssh"), hidden("~/.zsh_sessions"),
		fmt.Sprintf("(allow file-read-data file-write* (subpath %q))", w.Project), fmt.Sprintf("(deny file-write* (subpath %q))", w.Path(".git/hooks")), hidden("app/.env"),
		fmt.Sprintf("(deny file-write-unlink (literal %q))", w.Path("app")), "(deny network*)", `(remote ip "localhost:*")`)
	if _, text := profile(Request{Network: true}); strings.Contains(text, "network") {
		t.Errorf("the network is limited:\n%s", text)
	}
	p, text = profile(Request{Copy: &evidence.Copy{Root: w.Path("~/copy"), Project: w.Project}})
	inOrder(text, fmt.Sprintf("(allow file-read-data file-write* (subpath %q))", p.Dir), hidden(w.Project))
	if p.Dir != w.Path("~/copy") {
		t.Errorf("commands start in %s", p.Dir)
	}
}

func TestWindowsLoginsAreFound(t *testing.T) {
	w := newWorld(t)
	for _, file := range []string{"Users/ada/.ssh/id", "Users/ada/Documents/notes", "Users/ada/AppData/Roaming/x"} {
		w.Write(file, "")
	}
	if got, want := sortedSet(windowsCredentials(w.Path("Users"))), paths(w, "Users/ada/.ssh", "Users/ada/AppData"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
