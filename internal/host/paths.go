package host

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/adrg/xdg"

	"agent-intercom/internal/program"
)

// Product names the plugin, its MCP server, its main program and its folders.
const Product = program.Shell

// WakeProgram is the helper behind hooks and monitors.
const WakeProgram = program.Hook

// StateDir is the folder that holds mail, peers and locks.
func StateDir() string {
	return cmp.Or(ExpandTilde(os.Getenv("AGENT_INTERCOM_HOME")), filepath.Join(xdg.StateHome, Product))
}

// ExpandTilde replaces a leading ~ in a path that no shell has seen, such as one from a host's settings.
func ExpandTilde(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return xdg.Home + path[1:]
	}
	return path
}

// BinDir is where the programs stay across plugin updates, so that hooks and allow rules can name them.
func BinDir() string {
	return filepath.Join(program.DataDir(), "bin")
}

// Program is the path of one of our programs: the stable one where it exists, else beside this one.
func Program(name string) string {
	stable := filepath.Join(BinDir(), name)
	beside, besideErr := program.Beside(name)
	if _, err := os.Stat(stable); err == nil || besideErr != nil {
		return stable
	}
	return beside
}

// Command is one of our shell commands as a hint gives it: with the program's path, unless that is on PATH.
func Command(arguments string) string { return shellProgram() + " " + arguments }

// shellProgram searches PATH only once, since every send to a peer that cannot be woken has a hint.
var shellProgram = sync.OnceValue(func() string {
	if _, err := exec.LookPath(Product); err == nil {
		return Product
	}
	return ShellWord(Program(Product))
})

// SetupCommand is the shell command that installs the hooks and allow rules.
func SetupCommand() string { return ShellWord(Program(Product)) + " setup" }

// EditCommand is the shell command that opens a file in the user's editor.
func EditCommand(path string) string { return "${EDITOR:-vi} " + ShellWord(path) }

// ShellWord quotes text for a POSIX shell, if it needs quoting.
func ShellWord(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:@+"
	if text != "" && strings.Trim(text, plain) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// ReadSettings reads one of a host's files, without a byte order mark. A missing file is empty.
func ReadSettings(path string) []byte {
	data, _ := os.ReadFile(path)
	return bytes.TrimPrefix(data, []byte("\ufeff"))
}

// ReadJSON decodes one of a host's files. It is false for one that is missing or half written.
func ReadJSON(path string, into any) bool { return json.Unmarshal(ReadSettings(path), into) == nil }

// IsToken reports whether text holds only letters, digits, _ and -, and so is safe in a path, a pattern or a command.
func IsToken(text string) bool {
	return strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-") == ""
}
