package window

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"agent-intercom/internal/check"
	"agent-intercom/internal/faultlog"
	"agent-intercom/internal/host"
	"agent-intercom/internal/host/grok"
)

// grokOpener opens Grok under a leader, since only a leader can wake an untouched session. Each
// window gets its own, because a leader's sessions have the environment of whoever started it,
// and go on unseen if their window is closed mid-turn.
type grokOpener struct{}

func (grokOpener) sessionVariables() []string {
	names := []string{"GROK_SESSION_ID", "GROK_LEADER_SOCKET"}
	if os.Getenv("GROK_AGENT") == "1" { // Outside Grok's shell, these would be the user's own choice.
		names = append(names, "GROK_AGENT", "NO_COLOR", "FORCE_COLOR", "CLICOLOR", "CLICOLOR_FORCE")
	}
	return names
}

func (grokOpener) prepare(w *Window) error {
	if err := vetGrok(w); err != nil {
		return err
	}
	resumeByName(w, grok.Kind)
	// A woken turn would be invisible on the welcome screen, which --session-id and --resume skip.
	if w.takeSwitch("-c", "--continue") {
		w.Options = append(w.Options, "--resume")
	}
	if !w.has("-s", "--session-id", "-r", "--resume") {
		w.prepend("--session-id", uuid.NewString())
	}
	if !w.has("--leader") {
		w.prepend("--leader")
	}
	if w.Name != "" && w.has("--leader-socket") && !w.has("-s", "--session-id") {
		return errors.New("under a shared leader, a resumed session cannot be told from the others; leave out --name or --leader-socket")
	}
	if w.Detach {
		return limitGrokMode(w)
	}
	return nil
}

// limitGrokMode gives a detached Grok no wider a permission mode than its arguments name. Without
// that, one "always approve" that the user once chose in any window would hold here too.
func limitGrokMode(w *Window) error {
	if w.has("--always-approve", "--yolo", "--dangerously-skip-permissions") {
		return nil
	}
	flag, named := w.option("--permission-mode")
	if flag == "" {
		w.prepend("--permission-mode", "default")
	}
	widening := []string{"acceptEdits", "auto", "bypassPermissions"}
	imported, folder := grok.ImportedMode(w.Cwd)
	if imported != "auto" && slices.Index(widening, imported) > slices.Index(widening, named) {
		return fmt.Errorf("the settings in %s set defaultMode to %s, which Grok adopts whatever its flags say; name it with --permission-mode %[2]s, or take it out there", folder, imported)
	}
	return nil
}

// vetGrok knows Grok Build 1.0.41, which under a leader drops some limits with a warning that its window hides.
func vetGrok(w *Window) error {
	const plain = "run plain `grok`, and prompt it once so that it starts its monitor"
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
	if w.Detach && w.has("--leader-socket") {
		return errors.New("under a shared leader, a detached session could not be stopped; leave out --detach or --leader-socket")
	}
	return nil
}

func (grokOpener) check(ctx context.Context, w *Window) (plugin check.Finding, warning string) {
	if !grok.NeverAsks(w.Cwd) {
		warning = "Grok may ask you before each intercom call. To allow them: " + host.SetupCommand()
	}
	return grok.CheckPlugin(ctx, w.Cwd), warning
}

func (grokOpener) run(ctx context.Context, w *Window) (status int, err error) {
	var leaderFlag []string
	_, socket := w.option("--leader-socket")
	ownLeader := socket == ""
	if ownLeader {
		socket = filepath.Join(grok.Home(), fmt.Sprintf("leader-%d.sock", os.Getpid())) // `grok leader list` finds this form.
		leaderFlag = []string{"--leader-socket", socket}
	}
	cmd := w.command(grok.Executable(), leaderFlag...)
	cmd.Args[0] = "grok"                                            // The server reads the flags only of a process with that name.
	cmd.Env = append(cmd.Env, "AGENT_INTERCOM_GROK_LEADER_SOCKET=") // The user may have set it to off.
	// After 30 seconds, Grok would silently go on without a leader that is slow to start, and nothing could wake the session.
	cmd.Env = append([]string{"GROK_CONNECT_UI_TIMEOUT_SECS=120"}, cmd.Env...) // The user's own value comes later, and wins.
	if err := start(cmd); err != nil {
		return 0, err
	}
	if ownLeader {
		cancel, err := cleanUpIfKilled(host.FindProcess(cmd.Process.Pid), socket)
		faultlog.Record(host.StateDir(), "preparing to end a killed window's leader", err)
		if err == nil {
			defer cancel()
		}
		defer endLeader(socket)
	}

	whileOpen, closed := context.WithCancel(ctx)
	named := make(chan error, 1)
	go func() { named <- nameGrok(whileOpen, w, socket) }()
	status, err = wait(cmd)
	closed()
	if status != 0 {
		return status, nil
	}
	return 0, errors.Join(err, <-named)
}

// nameGrok sets the session's title as /rename does. The window shows it, the server follows it, and it
// lasts through a resume. A variable would also name every session that was started from this one.
func nameGrok(ctx context.Context, w *Window, socket string) error {
	_, id := w.option("-s", "--session-id")
	for w.Name != "" {
		err := renameGrok(socket, id, w.Name)
		if err == nil {
			break
		}
		select {
		case <-time.After(lookEvery):
		case <-ctx.Done():
			return fmt.Errorf("the session never got the name %q; if Grok's config.toml turns a sandbox on, it had no leader: %w", w.Name, err)
		}
	}
	return nil
}

type grokSession struct {
	ID       string `json:"sessionId"`
	Cwd      string `json:"cwd"`
	Title    string `json:"title"`
	Resident bool   `json:"resident,omitempty"`
}

// renameGrok takes an empty id to mean the session that Grok chose to resume.
func renameGrok(socket, id, name string) error {
	var listing struct {
		Result struct{ Sessions []grokSession }
	}
	if err := grok.CallLeader(socket, "_x.ai/sessions/list", struct{}{}, &listing); err != nil {
		return err
	}
	for _, s := range listing.Result.Sessions {
		if !s.Resident || id != "" && !strings.EqualFold(s.ID, id) {
			continue
		}
		// A leader unloads a session when the last client that named it goes. Until the window has it, that would be us.
		if _, shown := grok.Window(grok.Home(), s.ID); shown {
			return grok.CallLeader(socket, "_x.ai/session/rename", grokSession{ID: s.ID, Cwd: s.Cwd, Title: name}, nil)
		}
	}
	return errors.New("no window shows it")
}
