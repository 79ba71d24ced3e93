package sandbox

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/executor"
	"agent-intercom/internal/expect"
	"agent-intercom/internal/host"
)

// project is a small one whose test fails until 41 in its source becomes 42.
type project struct {
	source, test string
	make         func(user) user
}

var projects = map[string]project{
	"go": {"answer.go", "go test -vet=off ./...", func(u user) user {
		u.Write("go.mod", "module sample\n\ngo 1.22\n")
		u.Write("answer.go", "package sample\n\nconst Answer = 41\n")
		u.Write("answer_test.go", "package sample\n\nimport \"testing\"\n\nfunc TestAnswer(t *testing.T) {\n\tif Answer != 42 {\n\t\tt.Fail()\n\t}\n}\n")
		return user{u.WithGoCaches().With("CGO_ENABLED=0"), u.t}
	}},
	"node, with a workspace and a build": {"packages/answer/index.js", "npm test", func(u user) user {
		u.Write(".gitignore", "node_modules\ndist\n.env\n")
		u.Write(".env", "KEY=dummy-secret\n")
		u.Write("package.json", `{"scripts": {"test": "rm -r dist && mkdir dist && touch node_modules/cache && node --env-file=.env test.js"}}`)
		u.Write("test.js", `const server = require("http").createServer((_, reply) => reply.end(""+require("answer"))).listen(3000, async () =>
			process.exit(await (await fetch("http://localhost:3000")).text() == require("dependency7") ? 0 : 1))`)
		u.Write("packages/answer/index.js", "module.exports = 41\n")
		u.Write("dist/old.js", "")
		for i := range 100 {
			u.Write(fmt.Sprint("node_modules/dependency", i, "/index.js"), "module.exports = 42\n")
		}
		u.Run("ln", "-s", u.Path("packages/answer"), "node_modules/answer")
		return u
	}},
	"python, with an editable install": {"src/shop.py", "python -c 'import shop; assert shop.answer == 42'", func(u user) user {
		u.Write(".gitignore", ".venv\n__pycache__\n")
		u.Write("src/shop.py", "answer = 41\n")
		u.Run("sh", "-ec", "python3 -m venv --without-pip .venv; echo $PWD/src > $(echo .venv/lib/*/site-packages)/shop.pth")
		return u.with("VIRTUAL_ENV="+u.Path(".venv"), "PATH="+u.Path(".venv/bin")+":"+u.Getenv("PATH"))
	}},
}

func TestProjectsPassTheirTests(t *testing.T) {
	for name, p := range projects {
		t.Run(name, func(t *testing.T) {
			u := p.make(newUser(t))
			u.commit()
			const listing = "find . -path ./.git -prune -o -type f -print | sort | xargs cksum"
			before := u.Run("sh", "-c", listing)
			fix := "sed -i s/41/42/ " + p.source
			isolated := u.task(fix+" && git commit -qam Fix", model.Args{"verify_command": p.test, "isolate": true})
			u.ended(isolated, "", 1)
			if len(isolated.Git.Commits) != 1 || strings.Join(isolated.Git.ChangedFiles, " ") != p.source || u.Run("sh", "-c", listing) != before {
				t.Errorf("the isolated job changed the checkout, or reports %+v", isolated.Git)
			}
			u.ended(u.task(fix, model.Args{"verify_command": p.test}), "", 1)

			// The checkout is right by now, so a verify that looked there would pass.
			broken := u.task("echo '(' >> "+p.source, model.Args{"verify_command": p.test, "isolate": true, "max_fix_attempts": 0})
			u.ended(broken, executor.CauseVerifyFailed, 1)
			u.Run(host.Product, "jobs", "apply", broken.JobID)
			if u.Exists(".env") && u.Read(".env") != "KEY=dummy-secret\n" {
				t.Error("applying replaced .env with its empty stand-in")
			}
		})
	}
}

func TestALimitSpendsNoFixRound(t *testing.T) {
	u := newUser(t, "SHOP_SETTINGS=dummy-secret")
	u.Write("quiet.py", "import os\nassert os.environ.get('SHOP_SETTINGS')\n")
	u.commit()
	u.Write(".env", "DATABASE_URL=dummy-secret\n")
	const needsVariable = `python3 -c 'import os; os.environ["SHOP_SETTINGS"]'`
	for verify, remedy := range map[string]string{
		needsVariable: "grant env SHOP_SETTINGS",
		`source .env; python3 -c 'import os; os.environ["DATABASE_URL"]'`: "grant read " + u.Path(".env"),
		get("https://api.shop.test"):                                      `allow_hosts with "api.shop.test"`,
	} {
		r := u.task("true", model.Args{"verify_command": verify})
		u.ended(r, executor.CauseSandboxLimit, 1)
		expect.Has(t, r.Error, remedy)
		expect.Lacks(t, r.Error, "dummy-secret")
	}

	possible := u.task(get("http://docs.test"), model.Args{"verify_command": "python3 quiet.py 2>/dev/null", "max_fix_attempts": 1})
	u.ended(possible, executor.CauseVerifyFailed, 2)
	expect.Has(t, strings.Join(possible.Warnings, "\n"), "may be due to a limit", "grant env SHOP_SETTINGS", "grant host docs.test")

	u.Run(host.Product, "grant", "env", "SHOP_SETTINGS")
	u.ended(u.task("true", model.Args{"verify_command": needsVariable}), "", 1)
}

func TestARefusedHostIsNamedWhenTheTurnFails(t *testing.T) {
	u := newUser(t)
	r := u.task(get("http://docs.test"), model.Args{"max_turns": 1})
	u.ended(r, "turn_limit", 1)
	expect.Has(t, strings.Join(r.Warnings, "\n"), "grant host docs.test")
}

func TestAGrantedSecretReachesAnIsolatedJob(t *testing.T) {
	u := newUser(t)
	u.Write(".gitignore", ".env\n")
	u.commit()
	u.Write(".env", "KEY=dummy-secret\n")
	u.Run(host.Product, "grant", "read", ".env")
	r := u.task("touch made", model.Args{"verify_command": "grep -q secret .env", "isolate": true})
	u.ended(r, "", 1)
	u.Run(host.Product, "jobs", "apply", r.JobID)
	u.Run(host.Product, "run", "--resume", r.JobID, "Go on.")
	if u.Read(".env") != "KEY=dummy-secret\n" {
		t.Error("the job changed .env")
	}
}

func TestAJobUsesTheUsersProxy(t *testing.T) {
	u := newUser(t)
	scripted, err := url.Parse(u.Model.URL)
	u.Check(err)
	site := u.serve(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "through a tunnel") })
	var modelCalls atomic.Int32
	proxy := u.serve(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Proxy-Authorization") != "Basic dXNlcjpkdW1teS1zZWNyZXQ=":
			w.WriteHeader(http.StatusProxyAuthRequired)
		case r.Host == "models.test":
			modelCalls.Add(1)
			httputil.NewSingleHostReverseProxy(scripted).ServeHTTP(w, r)
		case r.Method == http.MethodConnect && r.Host == "pkg.test:443":
			outer, _ := net.Dial("tcp", "127.0.0.1:"+site)
			inner, _, _ := http.NewResponseController(w).Hijack()
			defer inner.Close()
			fmt.Fprint(inner, "HTTP/1.1 200 OK\r\n\r\n")
			go func() { _, _ = io.Copy(outer, inner) }()
			_, _ = io.Copy(inner, outer)
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	})
	u = u.with("ALL_PROXY=http://user:dummy-secret@127.0.0.1:" + proxy)
	u.Write(rig.GrokConfig, strings.Replace(u.Read(rig.GrokConfig), u.Model.URL, "http://models.test", 1))
	const tunnel = `python3 -c 'import http.client as h, os; c = h.HTTPConnection(os.environ["https_proxy"][7:]); c.set_tunnel("pkg.test", 443); c.request("GET", "/"); print(c.getresponse().read())'`
	r := u.task("env; "+tunnel, model.Args{"verify_command": tunnel, "allow_hosts": []string{"pkg.test"}})
	u.ended(r, "", 1)
	seen := u.Await(model.After("run_terminal_command")).Result()
	expect.Has(t, seen, "through a tunnel")
	expect.Lacks(t, seen, "dummy-secret")
	if modelCalls.Load() == 0 {
		t.Error("the model was not called through the user's proxy")
	}
}

func TestAShellIsMailedItsOwnRemedies(t *testing.T) {
	u := newUser(t)
	u.Model.Script(model.Steps(model.Say("I changed nothing.")))
	u.Run(host.Product, "run", "--background", "--verify", "false", "--max-fix-attempts", "1", "Work.")
	var mail string
	u.Until("the job's result", func() bool {
		mail = strings.Join(strings.Fields(u.Run(host.Product, "inbox")), " ")
		return strings.Contains(mail, "Verify failed")
	})
	expect.Has(t, mail, "after 1 fix round.", "guide Grok with `run --resume`.", "`jobs show job-")
	expect.Lacks(t, mail, "undo", "task_status")
}
