// Command demo runs one job from end to end on the real hosts, with the tests' scripted model. scripts/demo starts it.
package main

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"time"

	"agent-intercom/cmd/agent-intercom/show"
	"agent-intercom/e2e/rig"
	"agent-intercom/executor"
	"agent-intercom/internal/host"
	"agent-intercom/internal/host/claude"
	"agent-intercom/internal/inert"
)

// readingPause is left before each of the model's replies, for a person to keep up.
const readingPause = 900 * time.Millisecond

const preface = `
Claude Code, Grok Build, the sandbox, the mail and the test are real.
THE MODEL'S WORDS ARE SCRIPTED by a local server, so no account is used.

`

type demo struct {
	*rig.World
	rig.T
	show.Screen
	story *story
}

func main() {
	inTop := flag.Bool("top", false, "watch in the dashboard")
	flag.Parse()
	rig.Run(func(t rig.T) {
		d := demo{World: rig.New(t).In("~/project"), T: t, Screen: show.ScreenOf(os.Stdout)}
		d.story = &story{project: d.Project, tell: d.tell, outcome: make(chan executor.Result, 1)}
		if d.Width > 0 {
			d.story.pause = readingPause
		}
		fmt.Print(preface)
		claude := d.prepare()
		if *inTop {
			d.story.tell = func(string, string) {}
			d.inTop(claude)
		} else {
			d.narrate(claude)
		}
	})
}

func (d demo) prepare() *rig.Session {
	d.Write("slug.sh", slugScript)
	d.Write(testFile, testScript)
	d.Run("sh", "-c", "git init -q && git add -A && git commit -qm 'Add a failing test'")
	d.tell("Project", testFile+" says "+d.Try("", testFile).Stdout)
	d.InstallClaude()
	d.Setup()
	d.Model.Script(d.story.answer)
	executorTools := claude.ToolPrefix
	claude := d.Claude("--name", "Claude", "--allowedTools", executorTools+"run_task,"+executorTools+"task_status")
	d.Until("Claude Code to join the intercom", func() bool { return strings.HasPrefix(d.Run(host.Product, "list"), "Claude\t") })
	return claude
}

func (d demo) tell(who, what string) {
	fmt.Println(d.Beside(d.Paint(show.Bold, show.Fit(who, 9)), strings.TrimSpace(what)))
}

func (d demo) narrate(claude *rig.Session) {
	d.watch("history", "--follow")
	d.tell("You", "type in Claude Code: "+request)
	claude.Say(request)
	d.Until("the job's result to reach Claude Code", func() bool { return len(d.story.outcome) > 0 })
	got := <-d.story.outcome
	if got.Status != executor.Completed || got.Git == nil || got.Verify == nil || !got.Verify.Passed() {
		d.Fatalf("The job did not complete: %s", inert.Text(got.Error))
	}
	claude.See(closing)
	d.tell("Evidence", fmt.Sprintf("%s after %s; %s %s: %s", got.Status, show.Count(len(got.Attempts), "attempt"), got.Verify.Command, got.Verify.Outcome(), got.Verify.Output))
	fmt.Printf("\n%s\n", d.Indent(inert.Text(got.Git.Diff)))
	d.tell("Claude", "tells you: "+closing)
	d.tell("Project", testFile+" now says "+d.Run(testFile))
	fmt.Print("\nTo use it with your own sessions, run scripts/install.\n")
}

func (d demo) inTop(claude *rig.Session) {
	wait := d.watch("top")
	claude.Say(request)
	d.Check(wait())
}

// watch runs one of the person's commands on this terminal.
func (d demo) watch(args ...string) (wait func() error) {
	cmd := d.With("TERM="+os.Getenv("TERM"), "NO_COLOR="+os.Getenv("NO_COLOR"), "LOGNAME=you").Command(host.Product, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	d.Check(cmd.Start())
	return cmd.Wait
}
