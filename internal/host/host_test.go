package host

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

func TestGrokNeverAsks(t *testing.T) {
	const allow = "[permission]\nallow = [\"MCPTool(agent-intercom__intercom_*)\"]\n"
	const table = "[[permission.rules]]\naction = \"allow\"\ntool = \"mcp\"\npattern = \"agent-intercom__intercom_*\"\n"
	for name, c := range map[string]struct {
		user, path, text string
		want             bool
	}{
		"no rule":            {},
		"commented out":      {user: "[permission]\n# allow = [\"MCPTool(agent-intercom__*)\"]"},
		"list":               {user: allow, want: true},
		"saved on Windows":   {user: "\ufeff[permission]\r\nallow = [\"mcp__agent-intercom\"]\r\n", want: true},
		"table":              {user: table, want: true},
		"table beside lists": {user: "[permission]\ndeny = []\n" + table},
		"asks for commands":  {user: allow + `ask = ["Bash(git push)"]`, want: true},
		"asks for MCP":       {user: allow + `ask = ["MCPTool(*)"]`},
		"project asks":       {user: allow, path: ".grok/config.toml", text: "[permission]\nask = [\"Read(.env)\"]"},
		"Claude's settings":  {user: allow, path: ".claude/settings.local.json", text: `{"permissions":{"ask":["Grep"]}}`},
	} {
		home, project := t.TempDir(), t.TempDir()
		t.Setenv("GROK_HOME", home)
		t.Setenv("CLAUDE_CONFIG_DIR", home)
		write(t, filepath.Join(home, "config.toml"), c.user)
		if c.path != "" {
			write(t, filepath.Join(project, c.path), c.text)
		}
		if got := GrokNeverAsks(filepath.Join(project, "sub")); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
		t.Fatalf("cannot write %s", path)
	}
}

func TestShellWordSurvivesAShell(t *testing.T) {
	for _, word := range []string{"", "plain/path-1", "two words", "it's", "$HOME`id`;*", "a\nb", "é"} {
		if out, err := exec.Command("sh", "-c", "printf %s/ "+ShellWord(word)).Output(); err != nil || string(out) != word+"/" {
			t.Errorf("%q came back as %q: %v", word, out, err)
		}
	}
}

func TestProcessIsKnownByItsStartAndItsFlags(t *testing.T) {
	command := exec.Command("sh", "-c", "read line", "--resume=x", "--", "-p")
	command.Args[0] = "grok"
	input, _ := command.StdinPipe()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	process := FindProcess(command.Process.Pid)
	for len(commandLine(process.PID)) < 2 { // It is empty for a moment after exec.
		runtime.Gosched()
	}
	if reused := (Process{PID: process.PID, Started: process.Started - 1}); !process.Alive() || reused.Alive() || !SkipsWelcome(process) || OneShot(process) {
		t.Errorf("%+v with %q", process, commandLine(process.PID))
	}
	_ = input.Close()
	if _ = command.Wait(); process.Alive() {
		t.Error("it has ended, and counts as alive")
	}
}
