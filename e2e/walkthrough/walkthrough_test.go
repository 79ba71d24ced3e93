// Package walkthrough runs the commands of docs/walkthrough.md on the real hosts.
package walkthrough

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"agent-intercom/e2e/rig"
	"agent-intercom/internal/host"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestWalkthrough(t *testing.T) {
	w := rig.New(t)
	w.InstallGrok()
	w.InstallClaude()
	w.Setup()
	w.Write("test.sh", "#!/bin/sh\ngrep -q 200 health.txt\n")
	w.Run("sh", "-c", "git init -q && git add . && git commit -qm start")
	w.Model.Script(newTeam(w).answer)
	page := readPage(t, w)

	page.run("grok", "api is ready")
	page.run("claude", "docs is ready")
	page.run("claude", "lead is ready")
	page.run("list", "api\tgrok", "docs\tclaude", "lead\tclaude")
	if hints := w.Try("", host.Product, "list").Stderr; hints != "" {
		t.Errorf("all are ready, but list says: %s", hints)
	}

	page.run("send", "lead")
	page.run("inbox", "completed", "Both are done")
	page.run("history", "Add a health check", "It is added", "It is described")
	page.wantFile("health.txt", "500\n")
	page.wantFile("README.md", "There is a health check.\n")

	asked := w.Try("", "sh", "-c", page.next("ask"))
	if asked.Status != 4 || !strings.Contains(asked.Stderr, "permission dialog") || !strings.Contains(asked.Stderr, "agent-intercom attach docs") {
		t.Fatalf("ask does not report the dialog: %+v", asked)
	}
	window := w.Terminal("sh", "-c", page.next("attach"))
	window.See("Do you want to proceed")
	window.Press("Enter")
	window.Press("C-b", "d")
	w.Until("attach to return", window.Exited)
	window.Tmux("kill-server") // It would count among the processes that are left at the end.
	page.run("inbox", "They fail")

	page.job = regexp.MustCompile(`job-[0-9a-f]{8}`).FindString(page.run("run", "completed"))
	page.run("jobs diff", "-500", "+200")
	page.wantFile("health.txt", "500\n")
	page.run("jobs apply")
	page.wantFile("health.txt", "200\n")

	page.run("stop", "api has ended")
	page.run("send", "offline")
	page.run("grok", "api is ready")
	page.run("inbox", "completed", "It is logged")

	page.run("stop", "lead has ended", "api has ended", "docs has ended")
	w.Until("every process to end", func() bool { return len(w.Pids("")) == 0 })
	if status := w.Run("git", "status", "--porcelain"); status != "?? README.md\n?? health.txt\n?? log.txt\n" {
		t.Errorf("the checkout has:\n%s", status)
	}
	if len(page.commands) > 0 {
		t.Errorf("the page has more commands: %q", page.commands)
	}
}

// page hands out the commands of the page's sh blocks, in order.
type page struct {
	t        *testing.T
	w        *rig.World
	commands []string
	job      string // what the reader would type for JOB
}

func readPage(t *testing.T, w *rig.World) *page {
	t.Helper()
	p := &page{t: t, w: w}
	text := w.Read(filepath.Join(rig.Repo(), "docs", "walkthrough.md"))
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)\n```").FindAllStringSubmatch(text, -1) {
		p.commands = append(p.commands, strings.Split(block[1], "\n")...)
	}
	return p
}

// next returns the next command, which must be of the subcommand that the test expects.
func (p *page) next(subcommand string) string {
	p.t.Helper()
	if len(p.commands) == 0 || !strings.HasPrefix(p.commands[0], host.Product+" "+subcommand) {
		p.t.Fatalf("the test expects %q, and the page goes on with %q", subcommand, p.commands)
	}
	command := p.commands[0]
	p.commands = p.commands[1:]
	return strings.ReplaceAll(command, "JOB", p.job)
}

// run runs the next command, which must succeed and print each of the wanted texts.
func (p *page) run(subcommand string, wanted ...string) string {
	p.t.Helper()
	command := p.next(subcommand)
	output := p.w.Run("sh", "-c", command)
	p.t.Logf("$ %s\n%s", command, output)
	for _, text := range wanted {
		if !strings.Contains(output, text) {
			p.t.Fatalf("%s did not print %q", command, text)
		}
	}
	return output
}

func (p *page) wantFile(path, want string) {
	p.t.Helper()
	if got := p.w.Read(path); got != want {
		p.t.Fatalf("%s holds %q, want %q", path, got, want)
	}
}
