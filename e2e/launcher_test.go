package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"agent-intercom/e2e/model"
	"agent-intercom/e2e/rig"
	"agent-intercom/internal/host"
	"agent-intercom/internal/host/claude"
)

// heldBuild is a copy of the plugin's source, and a go command that waits to be released. It then
// hands over the programs that the rig built, which spares each test a compilation.
type heldBuild struct {
	*rig.World
	source, launch string
}

func newHeldBuild(t *testing.T) heldBuild {
	t.Helper()
	w := rig.New(t)
	w.Write("~/shim/go", fmt.Sprintf(`#!/bin/sh
echo started >>~/builds
until [ -e ~/released ]; do sleep 0.05; done
[ -s ~/released ] && cat ~/released >&2 && exit 1
while [ "$1" != -o ]; do shift; done
cp %s/* "$2"
`, host.ShellWord(rig.Program(""))))
	source := w.Source("~/source")
	return heldBuild{w.With("PATH=" + w.Path("~/shim") + ":" + w.Getenv("PATH")), source, source + "/plugin/launch"}
}

func (b heldBuild) release() { b.Write("~/released", "") }

func (b heldBuild) builds() int { return strings.Count(b.Read("~/builds"), "started") }

func TestLauncherHandsOverToTheRealServer(t *testing.T) {
	t.Parallel()
	b := newHeldBuild(t)
	type tool struct {
		Name, Description string
		InputSchema       any
	}
	list := func(c *rig.Client) []tool {
		var result struct{ Tools []tool }
		c.Request("tools/list", nil, &result)
		return slices.SortedFunc(slices.Values(result.Tools), func(a, b tool) int { return strings.Compare(a.Name, b.Name) })
	}
	intercom := b.With("GROK_SESSION_ID=first").MCP(rig.AsGrok, b.launch, host.Product, "mcp")
	grove := b.MCP(rig.AsGrok, b.launch, "grove", "mcp")
	early := [][]tool{list(intercom), list(grove)}
	call := intercom.Start("intercom_whoami", nil)
	b.release()

	if got := call.Result(); got.IsError || !strings.Contains(got.Text, "grok-first") {
		t.Errorf("the call made during the build got: %s", got.Text)
	}
	if diff := cmp.Diff([][]tool{list(intercom), list(grove)}, early); diff != "" {
		t.Errorf("the snapshots differ from the servers' tools:\n%s", diff)
	}
	if servers := b.Pids(b.Installed(host.Product) + " mcp"); !slices.Equal(servers, []int{intercom.Cmd.Process.Pid}) {
		t.Errorf("the launcher %d did not become the server %v", intercom.Cmd.Process.Pid, servers)
	}
	if b.builds() != 1 {
		t.Errorf("two servers made %d builds", b.builds())
	}
}

func TestLauncherBuildsOncePerSource(t *testing.T) {
	t.Parallel()
	b := newHeldBuild(t)
	b.release()
	start := func(launch string) int {
		b.Run(launch, "grove", "--version")
		return b.builds()
	}
	start(b.launch)
	other := b.Source("~/other copy") + "/plugin/launch"
	if start(other) != 1 {
		t.Error("the same source was built again")
	}
	b.Append("~/other copy/internal/version/version.go", "// changed\n")
	if start(other) != 2 || start(b.launch) != 2 || start(other) != 2 {
		t.Errorf("two versions that take turns made %d builds", b.builds())
	}
	for range 3 {
		b.Append("~/other copy/go.mod", "\n")
		start(other)
	}
	if kept, _ := filepath.Glob(b.Installed("../builds/*/grove")); len(kept) != 3 {
		t.Errorf("builds kept: %q", kept)
	}
}

func TestLauncherChecksumCoversEverySourceFile(t *testing.T) {
	t.Parallel()
	w := rig.New(t).WithGoCaches()
	source := w.Source("~/source")
	_, globs, _ := strings.Cut(w.Read(source+"/plugin/launch"), " && cksum ")
	globs, _, _ = strings.Cut(globs, " 2>")
	covered := strings.Fields(strings.ReplaceAll(w.In(source).Run("sh", "-c", "echo "+globs), "./", ""))
	const format = `{{if and .Module .Module.Main}}{{$dir := .ImportPath}}{{range .GoFiles}}{{$dir}}/{{.}} {{end}}{{range .EmbedFiles}}{{$dir}}/{{.}} {{end}}{{end}}`
	for file := range strings.FieldsSeq(w.In(source).Run("go", "list", "-deps", "-f", format, "./cmd/...")) {
		if !slices.Contains(covered, strings.TrimPrefix(file, host.Product+"/")) {
			t.Errorf("a change to %s would not make plugin/launch build again", file)
		}
	}
}

func TestLauncherTellsWhyTheBuildFailed(t *testing.T) {
	t.Parallel()
	b := newHeldBuild(t)
	b.Write("~/released", "go: \"proxy\"\tis out of reach\\\n")
	server := b.MCP(rig.AsClaude, b.launch, host.Product, "mcp")
	server.Tools()
	got := server.Try("intercom_reply", model.Args{"id": "not the request's", "method": "ping", "message": strings.Repeat("}", 100_000)})
	if !got.IsError || !strings.Contains(got.Text, `"proxy" is out of reach\`) || !strings.Contains(got.Text, "plugin/launch") {
		t.Errorf("%+v", got)
	}
	server.Close()
}

func TestLauncherRecoversFromAKilledBuild(t *testing.T) {
	t.Parallel()
	b := newHeldBuild(t)
	first := b.Command(b.launch, "grove", "--version")
	first.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	b.Check(first.Start())
	b.Until("the build to start", func() bool { return b.Exists("~/builds") })
	b.Check(syscall.Kill(-first.Process.Pid, syscall.SIGKILL))
	if first.Wait() == nil {
		t.Fatal("the build was not interrupted")
	}
	b.release()
	b.Run(b.launch, "grove", "--version")
}

func TestLauncherRefusesProgramsForAnotherMachine(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	program := w.Plugin() + "/libexec/" + host.Product
	w.Check(os.Remove(program))
	w.Check(os.WriteFile(program, []byte("\xcf\xfa\xed\xfe\x00\n"), 0o755))
	out := w.Try("", w.Plugin()+"/plugin/launch", host.Product, "--version")
	if out.Status == 0 || !strings.Contains(out.Stderr, "archive for this machine") || w.Exists(w.Installed(host.Product)) {
		t.Errorf("%+v", out)
	}
}

func TestWithoutGoTheModelIsToldTheRemedy(t *testing.T) {
	t.Parallel()
	w := rig.New(t).Without("go")
	source := w.Source("~/source")
	w.Run("grok", "plugin", "install", source, "--trust")
	for name, session := range map[string]*rig.Session{
		"grok":   w.Grok("--always-approve"),
		"claude": w.Claude("--plugin-dir", source, "--allowedTools", "mcp__plugin_agent-intercom_agent-intercom"),
	} {
		if r := askWhoami(session); !strings.Contains(r.Result(), "Install Go") || !strings.Contains(r.Text(), "do not work yet") {
			t.Errorf("%s: %s", name, r.Result())
		}
	}
}

func TestFirstSessionInASandbox(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		plugin func(*rig.World) string
		want   string
	}{
		"a release runs where it is": {(*rig.World).Plugin, "read_write"},
		"source cannot be built":     {func(w *rig.World) string { return w.Source("~/source") }, "sandboxed session"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := rig.New(t)
			w.Run("grok", "plugin", "install", c.plugin(w), "--trust")
			if result := askWhoami(w.Grok("--sandbox", "workspace", "--always-approve")).Result(); !strings.Contains(result, c.want) {
				t.Errorf("intercom_whoami: %s", result)
			}
		})
	}
}

// onceConnected passes the time until the host has told the model of our server, and then gives the replies.
func onceConnected(replies ...model.Reply) model.Script {
	steps := model.Steps(replies...)
	return func(r *model.Request) model.Reply {
		if text := r.Text(); strings.Contains(text, "\n"+claude.ToolPrefix+"intercom_") || r.Offers(claude.ToolPrefix+"intercom_send") || strings.Contains(text, "- agent-intercom (") {
			return steps(r)
		}
		idle := model.Shell(fmt.Sprint("echo ", len(r.Messages))) // Grok stops a turn that repeats itself
		idle.Delay = 300 * time.Millisecond
		return idle
	}
}

// askWhoami has the session's model call intercom_whoami, and returns the request that brings the result.
func askWhoami(session *rig.Session) *model.Request {
	session.Script(onceConnected(model.Intercom("intercom_whoami", nil)))
	session.Say("begin")
	return session.Await(model.After("intercom_whoami"))
}

func TestFirstGrokSessionOutlastsItsStartUpLimit(t *testing.T) {
	t.Parallel()
	b := newHeldBuild(t)
	b.Run("grok", "plugin", "install", b.source, "--trust")
	session := b.With("GROK_MCP_STARTUP_TIMEOUT_SECS=4").Grok("--always-approve")
	session.Script(onceConnected(model.Intercom("intercom_whoami", nil)))
	session.Say("begin")
	session.Await(func(r *model.Request) bool { return strings.Contains(r.Text(), "first start") })
	time.Sleep(5 * time.Second) // past the limit
	b.release()
	if result := session.Await(model.After("intercom_whoami")).Result(); !strings.Contains(result, "grok-"+session.ID) {
		t.Errorf("intercom_whoami: %s", result)
	}
}

func TestFirstClaudeSessionIsQuietAndThenWakes(t *testing.T) {
	t.Parallel()
	b := newHeldBuild(t)
	session := b.Claude("--plugin-dir", b.source)
	session.Script(answerMail)
	session.See("1 monitor")
	session.Say("hello")
	session.See("nothing to do")
	b.release()
	askAndBeAnswered(t, b.World, "claude-"+session.ID)
	if first := b.Model.Requests(session.Owns)[1]; !first.Has("intercom_pending") {
		t.Errorf("the build cost the session a turn: %s", first.NewText())
	}
	if screen := session.Screen(); strings.Contains(screen, "hook error") {
		t.Errorf("a hook failed:\n%s", screen)
	}
}

func TestHeadlessHostsDoNotWaitForABuild(t *testing.T) {
	t.Parallel()
	b := newHeldBuild(t)
	b.Run("grok", "plugin", "install", b.source, "--trust")
	b.Model.Script(func(*model.Request) model.Reply { return model.Say("answered") })
	for _, command := range [][]string{{"grok", "-p", "hello"}, {"claude", "--plugin-dir", b.source, "-p", "hello"}} {
		if out := b.Run(command[0], command[1:]...); !strings.Contains(out, "answered") {
			t.Errorf("%s printed %q", command[0], out)
		}
	}
}

func TestNothingWaitsForABuildAfterClaudeIsKilled(t *testing.T) {
	t.Parallel()
	b := newHeldBuild(t)
	session := b.Claude("--plugin-dir", b.source)
	b.Until("the monitor and the waiter", func() bool { return len(b.Pids("launch "+host.WakeProgram)) >= 2 })
	b.Check(syscall.Kill(session.Pid, syscall.SIGKILL))
	b.Until("both to end", func() bool { return session.Exited() && len(b.Pids(host.WakeProgram)) == 0 })
	b.release()
	b.Until("the servers to end", func() bool { return len(b.Pids(" mcp")) == 0 })
}

// answerMail reads the mail when it is told of some, and answers the ask.
func answerMail(r *model.Request) model.Reply {
	switch {
	case r.Called() == "intercom_pending":
		return model.Intercom("intercom_reply", model.Args{"message": "forty-two"})
	case r.Called() == "" && r.Has("intercom_pending") && !r.Has("hello"):
		return model.Intercom("intercom_pending", model.Args{"mark_read": true})
	default:
		return model.Say("nothing to do")
	}
}

// askAndBeAnswered asks a session that follows answerMail, from a server of the installed build.
func askAndBeAnswered(t *testing.T, w *rig.World, peer string) {
	t.Helper()
	w.Until("the programs", func() bool { return w.Exists(w.Installed("agent-intercom-grok-mcp")) })
	asker := w.MCP("test", w.Installed(host.Product), "mcp")
	w.Until(peer+" to be listed", func() bool { return strings.Contains(asker.Try("intercom_list", nil).Text, peer) })
	var answer json.RawMessage
	asker.Call("intercom_ask", model.Args{"to": peer, "message": "six times seven?", "timeout_ms": w.Patience.Milliseconds()}, &answer)
	if !strings.Contains(string(answer), "forty-two") {
		t.Errorf("%s answered: %s", peer, answer)
	}
	asker.Close()
}
