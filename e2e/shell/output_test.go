package shell

import (
	"strings"
	"testing"
	"unicode/utf8"

	"agent-intercom/intercom"
	"agent-intercom/intercom/tools"
	"agent-intercom/internal/expect"
	"agent-intercom/internal/host"
	"agent-intercom/internal/version"
)

func TestOutputSuitsWhereItGoes(t *testing.T) {
	p := newPerson(t)
	p.agent("漢字").Call("intercom_set_summary", args{"summary": strings.Repeat("long ", 50)}, nil)
	bob := p.agent("bob")
	p.agent("gone").Close()
	piped := p.run("list")
	expect.InOrder(t, piped, "bob\tmcp\tonline\tnone\t0\t"+p.Project+"\t\t"+bob.status().SessionID+"\n")
	expect.Lacks(t, piped, "\x1b", "NAME", "gone")
	expect.InOrder(t, p.run("list", "--all"), "gone\tmcp\toffline")

	var byTool tools.Listing
	bob.Call("intercom_list", nil, &byTool)
	expect.Equal(t, "--json", decoded[tools.Listing](p, "list").Sessions[0], byTool.Sessions[0])

	shown := func(p person) string {
		term := p.SizedTerminal(80, 24, "sh", "-c", "agent-intercom list; read wait")
		term.See("doctor")
		expect.InOrder(t, term.Screen(), "NAME  HOST  STATE   WAKE  UNREAD  FOLDER     DOING\n", "漢字  mcp   online  none  0       ~/project  long", "…\nbob   mcp ")
		return term.Tmux("capture-pane", "-p", "-e")
	}
	expect.InOrder(t, shown(p), "\x1b[36mbob")
	expect.Lacks(t, shown(p.with("NO_COLOR=1")), "\x1b")
}

func TestATerminalTakesTextAndWrapsItWithinTheIndent(t *testing.T) {
	p := newPerson(t)
	term := p.SizedTerminal(40, 24, "sh", "-c", "agent-intercom send tester - && clear && agent-intercom inbox; read wait")
	term.See("Ctrl-D")
	term.Say(strings.Repeat("x", 38) + "12:00:00  forged heading")
	term.Say("    indented")
	term.Press("C-d")
	term.See("      indented")
	expect.InOrder(t, term.Screen(), "\n  xxx", "\n  12:00:00  forged heading\n")
}

const controls = "a\x1b]0;title\x07\x1b[2J\rb\u009b1m\u202ec\x7f"

func TestControlCharactersAreEscapedEverywhere(t *testing.T) {
	p := newPerson(t)
	p.run("list")
	eve := person{p.In("odd\x1b[1m\ndir"), t}.agent("eve")
	attachment := intercom.Attachment{Type: "file", Name: controls, Content: controls}
	eve.Call("intercom_send", args{"to": "tester", "message": controls + "\n12:00:00  forged heading", "kind": "needs_advisor",
		"options": []string{controls}, "attachments": []intercom.Attachment{attachment}}, nil)
	eve.Call("intercom_join", args{"name": "crew", "create": true, "work": controls, "members": []string{"tester"}}, nil)
	wait := p.start("answer", "ask", "eve", "Well?")
	eve.Call("intercom_reply", args{"askId": eve.mail()[0].AskID, "message": controls}, nil)
	wait()
	outputs := []string{p.Read("answer"), p.fails(1, "send", "eve", "hi", "--attach", controls), p.fails(2, "list", "--"+controls), p.run("__complete", "send", "")}
	for _, command := range [][]string{{"list"}, {"history"}, {"team"}, {"inbox", "--peek"}, {"inbox"}} {
		outputs = append(outputs, p.run(append(command, "--json")...), p.run(command...))
	}
	for _, output := range outputs {
		expect.Lacks(t, output, "\x1b", "\x07", "\r", "\u009b", "\u202e", "\x7f", "\n12:00:00", "\ndir")
	}
	expect.Equal(t, "escaped", outputs[0], `a\x1b]0;title\a\x1b[2J\rb\u009b1m\u202ec\x7f`+"\n")
	expect.Equal(t, "the value in JSON", decoded[tools.History](p, "history").Messages[0].Text, controls)
}

func TestErrorsHelpAndCompletion(t *testing.T) {
	p := newPerson(t)
	p.agent("worker")
	spaced := p.agent("a $(title)").status().SessionID
	expect.InOrder(t, p.fails(1, "send", "wroker", "hi"), `the nearest are "worker"`)
	expect.InOrder(t, decoded[tools.Failure](p, "send", "wroker", "hi").Reason, "no peer is called")
	expect.InOrder(t, p.fails(2, "lsit"), "try list")
	expect.InOrder(t, p.fails(2, "jobs", "aply", "--branch", "fix", "job-1234"), "try apply")
	expect.InOrder(t, p.fails(2, "codex", "--name", "worker"), `there is no command "codex"`)
	expect.InOrder(t, p.fails(2, "send", "worker", "--force", "is", "wrong"), "put -- before the text")
	expect.InOrder(t, p.fails(2, "run", "--timeout", "1.5s", "hi"), "whole number of seconds")
	expect.InOrder(t, p.fails(1, "run", "--timeout", "169h", "hi"), "--timeout", "604800")
	expect.InOrder(t, p.fails(1, "top"), "needs a terminal")
	for _, wrong := range []string{"send worker", "list --bad", "list extra", "ask worker hi --timeout 2h", "inbox --wait -1s", "history -n 0", "reply", "grok --name",
		"send --kind chore worker hi", "list --scope here", "inbox --wait 5", "reply --status done hi", "completion bsah", "mcp extra", "setup extra"} {
		expect.InOrder(t, p.fails(2, strings.Fields(wrong)...), "--help")
	}
	for command := range strings.FieldsSeq("list send ask reply inbox history team grok top doctor") {
		help := p.run(command, "--help")
		expect.InOrder(t, help, "Examples:", "agent-intercom "+command)
		for line := range strings.SplitSeq(help, "\n") {
			if utf8.RuneCountInString(line) > 80 {
				t.Errorf("%s --help is too wide: %s", command, line)
			}
		}
	}
	expect.InOrder(t, p.run("--version"), version.Number)
	expect.InOrder(t, p.run("--help"), "Exit status", "Examples:", "Mail:", "inbox", "Grok:", "jobs", "doctor")
	expect.InOrder(t, p.run("completion", "bash"), "complete -o")
	expect.InOrder(t, p.run("__complete", "send", "--kind", ""), "task\n")
	expect.InOrder(t, p.Try("", host.Product, "team", "list").Stderr, "team create")

	p.run("team", "create", "release")
	expect.InOrder(t, p.run("__complete", "send", "wo"), "worker\tmcp in ~/project\n:4")
	expect.InOrder(t, p.run("__complete", "history", "--with", ""), "worker", spaced)
	expect.InOrder(t, p.run("__complete", "send", "@"), "@release\n")
	expect.Equal(t, "addresses", p.run("__complete", "inbox", "--as", ""), "tester\tshell in ~/project\n:4\n")
}
