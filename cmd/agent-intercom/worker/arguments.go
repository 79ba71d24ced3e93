package worker

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"

	"agent-intercom/internal/host"
	"agent-intercom/internal/inert"
)

const maxName = 64

// ErrHelp means that the arguments ask for help.
var ErrHelp = errors.New("help was asked for")

// Worker is a Grok window that is yet to be opened.
type Worker struct {
	// Name may be empty.
	Name, Cwd string

	// options and then rest, which starts with --, are Grok's arguments.
	options, rest []string
	// session is empty where Grok is to choose which one it resumes.
	session string
	// socket is that of a leader which the user named, and which is therefore not ours to end.
	socket string
}

// Parse takes --name out of the arguments, and refuses those that would keep the session from being woken.
func Parse(args []string) (*Worker, error) {
	w := new(Worker)
	for len(args) > 0 {
		flag, value, joined := strings.Cut(args[0], "=")
		switch {
		case args[0] == "--" && len(w.options) > 0:
			w.rest, args = args, nil
			continue
		case args[0] == "--": // It only ends our own flags.
		case flag == "--name":
			if !joined && len(args) > 1 {
				value, args = args[1], args[1:]
			}
			if w.Name = strings.Join(strings.Fields(value), " "); !isName(w.Name) {
				return nil, fmt.Errorf("--name needs a name of up to %d characters that starts with neither @ nor -", maxName)
			}
		default:
			w.options = append(w.options, args[0])
		}
		args = args[1:]
	}
	if err := w.vet(); err != nil {
		return nil, err
	}
	return w, w.complete()
}

func isName(name string) bool {
	return name != "" && name == inert.Line(name) && utf8.RuneCountInString(name) <= maxName && name[0] != '@' && name[0] != '-'
}

// option finds one of Grok's flags by any of its names.
func (w *Worker) option(names ...string) (flag, value string) {
	for i, word := range w.options {
		if flag, value, joined := strings.Cut(word, "="); slices.Contains(names, flag) {
			if !joined && i+1 < len(w.options) {
				value = w.options[i+1]
			}
			return flag, value
		}
	}
	return "", ""
}

func (w *Worker) has(names ...string) bool {
	flag, _ := w.option(names...)
	return flag != ""
}

// vet knows Grok Build 1.0.41, which under a leader drops some limits with a warning that its window hides.
func (w *Worker) vet() error {
	const plain = "run plain `grok`, and prompt it once so that it starts its monitor"
	if w.has("-h", "--help") {
		return ErrHelp
	}
	if flag, _ := w.option("--allow", "--allowedTools", "--deny", "--disallowedTools", "--disable-web-search", "--no-subagents", "--no-memory"); flag != "" {
		return fmt.Errorf("under a leader, Grok would ignore %s; put it in Grok's config.toml, or %s", flag, plain)
	}
	if flag, _ := w.option("-p", "--single", "--prompt-file", "--prompt-json"); flag != "" {
		return fmt.Errorf("%s opens no window; use plain `grok`, or `%s run`", flag, host.Product)
	}
	flag, profile := w.option("--sandbox")
	if flag == "" {
		profile = os.Getenv("GROK_SANDBOX")
	}
	if profile != "" && profile != "off" || w.has("--no-leader") {
		return errors.New("only a leader can wake an untouched session, and --no-leader or a sandbox turns it off; " + plain)
	}
	return nil
}

// complete adds what skips the welcome screen, where a woken turn would be invisible.
func (w *Worker) complete() (err error) {
	_, w.Cwd = w.option("--cwd")
	_, w.socket = w.option("--leader-socket")
	_, w.session = w.option("-s", "--session-id")
	if w.has("-c", "--continue") { // The same, in the form that the server knows to be in sight.
		w.options = append(slices.DeleteFunc(w.options, func(word string) bool { return word == "-c" || word == "--continue" }), "--resume")
	}
	if w.session == "" && !w.has("-r", "--resume") {
		w.session = uuid.NewString()
		w.options = append([]string{"--session-id", w.session}, w.options...)
	}
	if !w.has("--leader") {
		w.options = append([]string{"--leader"}, w.options...)
	}
	if w.Name != "" && w.session == "" && w.socket != "" {
		return errors.New("under a shared leader, a resumed session cannot be told from the others; leave out --name or --leader-socket")
	}
	w.Cwd, err = filepath.Abs(w.Cwd)
	return err
}
