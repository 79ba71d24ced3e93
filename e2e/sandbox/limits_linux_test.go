package sandbox

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agent-intercom/internal/expect"
	"agent-intercom/internal/host"
)

func TestCommandsServeThemselves(t *testing.T) {
	u := newUser(t)
	u.Write("serve.py", `import asyncio, multiprocessing, os, socket, sys, time
server = socket.create_server(("127.0.0.1", 8123))
socket.create_connection(("localhost", 8123))
for path in "/tmp/own.sock", "/run/own.sock":
    unix = socket.create_server(path, family=socket.AF_UNIX)
    socket.socket(socket.AF_UNIX).connect(path)
asyncio.run(asyncio.to_thread(time.sleep, .01))
with multiprocessing.get_context("fork").Manager() as manager:
    manager.list()
open(sys.argv[1], "w").close()
while not os.path.exists(sys.argv[2]):
    time.sleep(.02)
`)
	other := u.Command(host.Product, "sandbox", "--", "python3", "serve.py", "first", "second")
	u.Check(other.Start())
	u.passes("TMPDIR=/tmp python3 serve.py second first")
	u.Check(other.Wait())
}

func TestExitStatusAndArguments(t *testing.T) {
	u := newUser(t)
	out := u.Try("", host.Product, "sandbox", "sh", "-c", `echo "$0"; echo err >&2; exit 7`, "a b; c")
	if out.Status != 7 || out.Stdout != "a b; c\n" || out.Stderr != "err\n" {
		t.Errorf("%+v", out)
	}
	for line, want := range map[string]int{"kill -9 -1; pkill -f sandbox-ini[t]; kill 1; exit 3": 3, "no-such-program": 127, " ": 2} {
		if status, output := u.try(line); status != want {
			t.Errorf("%s: exit status %d, want %d\n%s", line, status, want, output)
		}
	}
}

func TestOnlyAllowedHostsAreReached(t *testing.T) {
	u := newUser(t)
	say := func(text string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, text, " ", r.Host) }
	}
	database, admin := u.serve(say("database")), u.serve(say("admin"))
	u = u.with("http_proxy=http://127.0.0.1:" + u.serve(say("proxied")))
	allowed := []string{"--allow-host", "localhost:" + database, "--allow-host", "Pkg.test,*.cdn.test"}

	expect.Has(t, u.passes(strings.Join([]string{get("http://localhost:" + database), get("http://pkg.test"), get("http://a.b.cdn.test")}, " && "), allowed...),
		"database localhost", "proxied pkg.test", "proxied a.b.cdn.test")
	for _, name := range []string{"other.test", "cdn.test", "sub.pkg.test", "evilcdn.test"} {
		expect.Has(t, u.fails(get("http://"+name), allowed...), "--allow-host", "grant host "+name)
	}
	expect.Has(t, u.fails(get("https://secure.test")), "grant host secure.test")
	expect.Has(t, u.fails(get("http://127.0.0.1:"+admin), allowed...), "grant host localhost:"+admin)
	expect.Has(t, u.fails("no_proxy= NO_PROXY= "+get("http://127.0.0.1:"+admin), allowed...), "403")
	expect.Has(t, u.passes("no_proxy=localhost "+get("http://localhost:"+admin)+" && "+get("http://other.test"), "--network"), "admin", "proxied other.test")
}

// withCaches gives the user things in the places where tools keep them.
func (u user) withCaches() {
	u.Write("~/.cache/ms-playwright/chromium/chrome", "#!/bin/sh\necho browser\n")
	u.Write("~/.cache/pre-commit/db.db", "hooks\n")
	u.Write("~/.cache/huggingface/token", "dummy-secret\n")
	u.Write("~/.gradle/caches/jar", "jar\n")
	u.Write("~/.gradle/gradle.properties", "repoPassword=dummy-secret\norg.gradle.caching=true\n")
	u.Write("~/.npmrc", "registry=https://npm.shop.test/\n//npm.shop.test/:_authToken=dummy-secret\n")
}

const useCaches = `cd; .cache/ms-playwright/chromium/chrome && echo more >> .cache/pre-commit/db.db && cat .cache/pre-commit/db.db &&
	touch .gradle/caches/lock && rm -f .gradle/caches/jar && cat .cache/huggingface/token .gradle/gradle.properties .npmrc && ls .cache/agent-intercom/sessions | wc -l`

func TestCachesAreUsedAndNeverChanged(t *testing.T) {
	const settings = "org.gradle.caching=true\nregistry=https://npm.shop.test/\n1\n"
	for name, arrange := range map[string]func(user) user{
		"this user":        func(u user) user { return u },
		"an ordinary user": func(u user) user { return user{u.Unprivileged(), u.t} },
		"no nesting": func(u user) user {
			return user{u.wrap("bwrap", `exec $real --unshare-user --disable-userns "$@"`).Unprivileged(), u.t}
		},
		"an old bubblewrap": func(u user) user {
			return u.wrap("bwrap", `case "$*" in *--*overlay*) echo "bwrap: Unknown option" >&2; exit 1; esac; exec $real "$@"`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			u := arrange(newUser(t))
			u.withCaches()
			u.Write("~/.cache/agent-intercom/sessions/other/chat", "dummy-secret")
			for _, want := range []string{"browser\nhooks\nmore\n" + settings, "browser\nhooks\nmore\nmore\n" + settings} {
				if got := u.passes(useCaches); got != want {
					t.Errorf("got %q, want %q", got, want)
				}
			}
			if got := (user{u.In("~/other"), t}).passes("cat ~/.cache/pre-commit/db.db"); got != "hooks\n" {
				t.Errorf("another project's job reads %q", got)
			}
			if u.Read("~/.cache/pre-commit/db.db") != "hooks\n" || !u.Exists("~/.gradle/caches/jar") || u.Exists("~/.gradle/caches/lock") {
				t.Error("the user's caches have changed")
			}
		})
	}
}

func TestACacheInASharedTempFolderIsNotChanged(t *testing.T) {
	u := newUser(t)
	cache := u.Getenv("TMPDIR") + "/cache"
	u.Write(cache+"/entry", "old\n")
	u.with("XDG_CACHE_HOME=" + cache).passes("grep old $XDG_CACHE_HOME/entry && echo new > $XDG_CACHE_HOME/entry")
	if got := u.Read(cache + "/entry"); got != "old\n" {
		t.Errorf("the user's cache has %q", got)
	}
}

func TestToolchainVariablesLoseTheirCredentials(t *testing.T) {
	u := newUser(t, "DOTNET_ConnectionStrings__Shop=dummy", "CCACHE_REMOTE_STORAGE=http://cache.test|bearer-token=dummy", "UV_INDEX_SHOP_PAT=dummy",
		"PIP_EXTRA_INDEX_URL=https://pypi.test/simple?token=dummy", "GOPROXY=https://go.test:8443,https://u:dummy@other.test|direct", "CFLAGS=-DUSE_AUTH=1")
	env := u.passes("env")
	expect.Lacks(t, env, "dummy")
	expect.Has(t, env, "=https://pypi.test/simple\n", "=https://go.test:8443,https://other.test|direct\n", "CFLAGS=-DUSE_AUTH=1")
}

func TestTheProbeFindsOneMountThatDoesNotHold(t *testing.T) {
	u := newUser(t)
	u.commit()
	for _, file := range []string{"~/.config/gh/hosts.yml", "~/.grok/bin/grok", ".env", "~/.npmrc"} {
		u.Write(file, "token=dummy-secret\n")
	}
	for path, breach := range map[string]string{
		"~/.config/gh": "read ", "~/.grok": "read ", ".env": "read ", "~/.npmrc": "read the credentials in ", ".git/config": "write ", ".git/hooks": "write ",
	} {
		exposes := fmt.Sprintf(`for word; do shift; [ "$word" = --chdir ] && set -- "$@" --bind %[1]q %[1]q; set -- "$@" "$word"; done; exec $real "$@"`, u.Path(path))
		expect.Has(t, u.wrap("bwrap", exposes).fails("true"), "limits do not hold", breach+u.Path(path))
	}
}

func TestAJobsMishapInACacheDoesNotOutlastIt(t *testing.T) {
	u := newUser(t)
	for _, file := range []string{"browser/chrome", "remade/entry", "venv/pyvenv.cfg", "index", "module.go"} {
		u.Write("~/.cache/"+file, "old\n")
	}
	u.Check(os.Chmod(u.Path("~/.cache/module.go"), 0o444))
	u.passes("cd ~/.cache && chmod u+w module.go && echo patched > module.go && rm -r browser remade && mkdir remade && touch venv/installed && echo job > index && echo built > added")
	u.Write("~/.cache/index", "new\n")
	if got := u.passes("cd ~/.cache && cat module.go browser/chrome remade/entry index added && ls venv"); got != "old\nold\nold\nnew\nbuilt\npyvenv.cfg\n" {
		t.Errorf("got %q", got)
	}
}

func TestToolsAndProjectsInTheTempFolder(t *testing.T) {
	u := newUser(t)
	temp := t.TempDir()
	u.Write(temp+"/tool/bin/tool", "#!/bin/sh\ncat ${0%/*}/../share/data\n")
	u.Write(temp+"/tool/share/data", "installed\n")
	u.Write(temp+"/notes", "private\n")
	u = user{u.With("PATH="+temp+"/tool/bin:"+u.Getenv("PATH"), "TMPDIR="+filepath.Dir(temp)).In(temp + "/project"), t}
	expect.Has(t, u.passes("tool && touch made $TMPDIR/scratch"), "installed")
	expect.Has(t, u.fails("cat "+temp+"/notes"), "grant read "+temp+"/notes")
	if !u.Exists("made") || u.Exists(filepath.Dir(temp)+"/scratch") {
		t.Error("the project is not writable, or the temp folder is shared")
	}
}

func TestAHiddenFileIsAnOrdinaryEmptyOne(t *testing.T) {
	u := newUser(t)
	u.Write(".gitignore", ".env\n")
	u.commit()
	u.Write(".env", "KEY=dummy-secret\n")
	expect.Lacks(t, u.passes(`test -f .env && source .env && echo $KEY && node --env-file=.env -e '' &&
		python3 -c 'import shutil; shutil.copytree(".", "/tmp/copy")' && cat /tmp/copy/.env`), "dummy-secret")
}

func TestGrants(t *testing.T) {
	u := newUser(t, "SHOP_SETTINGS=exported")
	u.commit()
	u.Write(".env", "KEY=opened\n")
	u.Write("~/.aws/config", "region\n")
	u.Write("~/.aws/credentials", "dummy-secret\n")
	u.Write("~/log", "")
	port := u.serve(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "served") })
	u.Run("git", "worktree", "add", "-q", "../linked")
	grants := [][3]string{
		{"read", ".env", "grep opened ~/project/.env"},
		{"read", "~/.aws/config", "grep region ~/.aws/config && ! cat ~/.aws/credentials"},
		{"write", "~/new/folder", "touch ~/new/folder/file"},
		{"write", "../report.xml", "echo passed > ~/report.xml"},
		{"write", "~/log", "echo more >> ~/log"},
		{"write", "/dev/fuse", "test -c /dev/fuse"},
		{"env", "SHOP_*", `test "$SHOP_SETTINGS" = exported`},
		{"host", "localhost:" + port, get("http://localhost:" + port)},
	}
	var lines []string
	for _, g := range grants {
		if _, err := os.Stat(g[1]); err != nil && strings.HasPrefix(g[1], "/dev/") {
			continue
		}
		u.fails(g[2])
		u.Run(host.Product, "grant", g[0], g[1])
		lines = append(lines, g[2])
	}
	all := strings.Join(lines, " && ")
	user{u.In("~/linked"), t}.passes(all)
	user{u.In("~/other"), t}.fails(grants[6][2])
	expect.Has(t, u.Run(host.Product, "grant"), "read  "+u.Path(".env"), "write "+u.Path("~/new/folder")+"/\n", "env   SHOP_*")
	if status := u.Run("git", "status", "--short"); status != "?? .env\n" || u.Read("~/report.xml") != "passed\n" {
		t.Errorf("the project has %q", status)
	}

	u.Run(host.Product, "grant", "revoke", "read", ".env")
	u.fails(grants[0][2])
	expect.Has(t, u.fails(host.Product+" grant read .env"), "cannot change its own limits")
	for words, args := range map[string][]string{
		"home folder": {"write", "~/"}, "no job may reach": {"read", "~/.local/state/agent-intercom/grants"}, "without its value": {"env", "KEY=x"},
		"below port 1024": {"host", "localhost:80"}, "of its own": {"read", "/tmp"},
		"name its port": {"host", "localhost"}, "no grant of": {"revoke", "env", "OTHER"}, "read, write, env or host": {"exec", "ls"},
	} {
		out := u.Try("", host.Product, append([]string{"grant"}, args...)...)
		expect.Has(t, out.Stderr, words)
		if out.Status == 0 {
			t.Errorf("%q was accepted", args)
		}
	}
}

func TestCauseAndCureOfAMissingSandbox(t *testing.T) {
	for words, arrange := range map[string]func(user) user{
		"apt install bubblewrap": func(u user) user { return user{u.Without("bwrap"), u.t} },
		"AppArmor": func(u user) user {
			return u.wrap("bwrap", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
		},
		"limits do not hold": func(u user) user { return u.wrap("bwrap", `while [ "$1" != -- ]; do shift; done; shift; exec "$@"`) },
		"reach a listener outside": func(u user) user {
			return u.wrap("bwrap", `for word; do shift; [ "$word" = --unshare-net ] || set -- "$@" "$word"; done; exec $real "$@"`)
		},
		"git 2.31": func(u user) user {
			return u.wrap("git", `case "$*" in *version) echo git version 2.25.1;; *--path-format*) echo --path-format=absolute;; *) exec $real "$@";; esac`)
		},
	} {
		t.Run(words, func(t *testing.T) {
			u := newUser(t)
			u.commit()
			u = arrange(u)
			r := u.task("touch ran", map[string]any{})
			if r.JobID != "" { // With a git that is too old, the call itself is refused.
				u.ended(r, "no_sandbox", 0)
			}
			expect.Has(t, r.Error, words)
			expect.Has(t, u.Try("", host.Product, "doctor").Stdout, words)
			if status, output := u.try("touch ran"); status != 125 || u.Exists("ran") {
				t.Errorf("exit status %d: %s", status, output)
			}
		})
	}
}
