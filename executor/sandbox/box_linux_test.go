package sandbox

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agent-intercom/e2e/rig"
	"agent-intercom/executor/evidence"
	"agent-intercom/internal/faultlog"
	"agent-intercom/internal/host"
)

func output(t *testing.T, box *Box, line string) string {
	t.Helper()
	var printed strings.Builder
	if _, err := box.Run(t.Context(), Shell(line, &printed)); err != nil {
		t.Fatal(err)
	}
	return printed.String()
}

func TestUsersSocketsAreOutOfReach(t *testing.T) {
	for _, byKernel := range []bool{true, false} {
		t.Run(fmt.Sprint("kernel may block them: ", byKernel), func(t *testing.T) {
			kernelBlocksSockets = byKernel
			t.Cleanup(func() { kernelBlocksSockets = true })
			w := newWorld(t)
			listen := func(name string) {
				w.Write(filepath.Dir(name)+"/file", "")
				listener, err := net.Listen("unix", w.Path(name))
				w.Check(err)
				t.Cleanup(func() { listener.Close() })
			}
			for _, name := range []string{"~/top.sock", "~/app/early one.sock", "~/app/granted.sock", "dev.sock"} {
				listen(name)
			}
			_, err := Grant(t.Context(), w.Project, GrantWrite, "~/app/granted.sock")
			w.Check(err)
			box := start(t, w, Request{})
			listen("~/app/late.sock")

			const connect = `node -e 'const net = require("net"), own = net.createServer().listen("own.sock").unref()
				for (const path of process.argv.slice(1)) net.connect(path, function () { console.log(path); this.destroy() }).on("error", () => {})' `
			got := output(t, box, connect+"~/top.sock ~/app/{early\\ one,late,granted}.sock dev.sock own.sock | sort")
			if want := w.Path("~/app/granted.sock") + "\nown.sock\n"; got != want {
				t.Errorf("reached %q, want %q", got, want)
			}
		})
	}
}

func TestSandboxEndsIfACoverCannotBeRestored(t *testing.T) {
	w := newWorld(t)
	w.Write(".env", "old\n")
	box := start(t, w, Request{})
	w.Check(os.Remove(filepath.Join(box.supportDir(), emptyFile)))
	w.Write("new", "dummy-secret\n")
	w.Check(os.Rename(w.Path("new"), w.Path(".env")))
	_, err := box.Run(t.Context(), Shell("cat .env", io.Discard))
	if _, ok := errors.AsType[*Unavailable](err); !ok || !strings.Contains(err.Error(), ".env appeared or was replaced") {
		t.Errorf("got %v", err)
	}
	<-box.exited
}

// newCopy makes a project with ignored folders, and a copy without them.
func newCopy(w *rig.World) *evidence.Copy {
	for i := range 150 {
		w.Write(fmt.Sprint("node_modules/package", i, "/index.js"), "dependency\n")
	}
	for _, name := range []string{"code", "dist/built", "dist/.env", ".env"} {
		w.Write(name, "original "+name+"\n")
	}
	w.Write("~/copy/code", "copied\n")
	return &evidence.Copy{Root: w.Path("~/copy"), Project: w.Project, Borrowed: []string{"dist", "node_modules"}}
}

func TestCopyTakesTheCheckoutsPlace(t *testing.T) {
	const work = `pwd; cat code .env dist/* dist/.env node_modules/package1/index.js; test -f .env && echo changed | tee code dist/built node_modules/package1/index.js; rm -r node_modules/package2`
	for name, refused := range map[string]string{"with layers": "none", "without": "node_modules"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			in := newCopy(w)
			for _, want := range []string{"copied\noriginal dist/built\ndependency\nchanged\n", "changed\nchanged\nchanged\nchanged\nrm: "} {
				box, err := Start(t.Context(), plan(w, Request{Copy: in}).withoutLayers(w.Path(refused)))
				w.Check(err)
				if got := output(t, box, work); !strings.HasPrefix(got, w.Project+"\n"+want) {
					t.Errorf("got %q, want %q", got, want)
				}
				w.Check(box.Close())
			}
			if got := w.Run("cat", "code", "dist/built", "node_modules/package1/index.js", "node_modules/package2/index.js"); strings.Contains(got, "changed") {
				t.Errorf("the checkout has %q", got)
			}
			if layered := !w.Exists("~/copy/node_modules/package3"); layered != (name == "with layers") {
				t.Errorf("node_modules has a layer: %v", layered)
			}
		})
	}
}

func TestUsersBuildDoesNotPassForTheCopys(t *testing.T) {
	for _, how := range []string{"through a layer", "copied for a follow-up"} {
		t.Run(how, func(t *testing.T) {
			w := newWorld(t)
			w.Run("sh", "-c", "mkdir build; touch -d 2001-01-01 edited same theirs build/out; mkdir ~/copy; cp -p edited same theirs ~/copy")
			if how == "through a layer" {
				w.Run("truncate", "-s", "1G", "build/large")
			}
			request := Request{Copy: &evidence.Copy{Root: w.Path("~/copy"), Project: w.Project, Borrowed: []string{"build"}}}
			box := start(t, w, request)
			output(t, box, "touch -d 2002-01-01 edited")
			const toRebuild = "find edited same theirs -newermt 2003-01-01"
			if got := output(t, box, toRebuild); got != "" {
				t.Errorf("the user has built nothing, but these have new times: %q", got)
			}

			w.Run("touch", "-d", "tomorrow", "theirs", "build/out")
			if how == "copied for a follow-up" {
				output(t, box, "rm -r build")
				box = start(t, w, request)
			}
			if got := output(t, box, toRebuild+"; find edited -newer theirs"); got != "edited\ntheirs\nedited\n" {
				t.Errorf("got %q", got)
			}
		})
	}
}

func TestCheckoutIsHiddenWhereTheCopyStaysAtItsOwnPath(t *testing.T) {
	w := newWorld(t)
	in := newCopy(w)
	box := start(t, w, Request{Copy: in, Needs: Needs{SessionCwd: in.Root}})
	got := output(t, box, "pwd; cat code node_modules/package1/index.js; cat ~/project/code")
	if !strings.HasPrefix(got, in.Root+"\ncopied\ndependency\ncat: ") || !strings.Contains(box.Explain(got).Text, "in place") {
		t.Errorf("got %q, explained as %+v", got, box.Explain(got))
	}
}

func TestCachesWithoutLayers(t *testing.T) {
	w := newWorld(t)
	w.Write("~/.cache/go-build/entry", "built\n")
	w.Write("~/.cache/ms-playwright/browser", "browser\n")
	w.Write("~/.gradle/gradle.properties", "password=dummy-secret\n")
	box, err := Start(t.Context(), plan(w, Request{}).withoutLayers(w.Path("~/.cache"), w.Path("~/.gradle")))
	w.Check(err)
	defer box.Close()
	got := output(t, box, `cat $GOCACHE/entry $XDG_CACHE_HOME/ms-playwright/browser; echo changed > $GOCACHE/entry; cat $GOCACHE/entry; ls -A $GRADLE_USER_HOME`)
	if got != "built\nbrowser\nchanged\n" || w.Read("~/.cache/go-build/entry") != "built\n" {
		t.Errorf("got %q", got)
	}
}

func TestACacheThatTakesNoOverlayIsRedirected(t *testing.T) {
	w := newWorld(t, "PIP_CACHE_DIR=/proc/sys/kernel/random")
	w.Write("~/.cache/tool/entry", "")
	got := output(t, start(t, w, Request{}), `mkdir -p $PIP_CACHE_DIR && touch $PIP_CACHE_DIR/new ~/.cache/tool/entry && echo written`)
	if faults := faultlog.Read(host.StateDir()); got != "written\n" || len(faults) != 1 || !strings.Contains(faults[0].Error, "no overlay on /proc") {
		t.Errorf("got %q, and the faults %v", got, faults)
	}
}
