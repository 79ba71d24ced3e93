package doctor

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"agent-intercom/intercom"
	"agent-intercom/intercom/presence"
	"agent-intercom/intercom/tools"
	"agent-intercom/internal/check"
	"agent-intercom/internal/host"
)

const standIn = "stand-in"

func roundTrip(ctx context.Context) check.Finding {
	const name check.Name = "round trip"
	dir, err := os.MkdirTemp("", host.Product+"-doctor")
	if err != nil {
		return name.Fail("no scratch folder: "+err.Error(), "export TMPDIR=/tmp")
	}
	defer os.RemoveAll(dir)
	ctx, cancel := context.WithTimeout(ctx, check.Patience)
	t := trip{ctx: ctx, dir: dir}
	woken, answered, err := t.run()
	cancel()
	for _, child := range t.children {
		_ = child.Wait() // It was killed.
	}
	if err != nil {
		return failure(name, err, check.Reinstall)
	}
	return name.OK(fmt.Sprintf("send to wake %.1f ms, to reply %.1f ms", woken.Seconds()*1000, answered.Seconds()*1000))
}

// trip plays a host: it runs the installed server and monitor, and answers when it is woken.
type trip struct {
	ctx      context.Context
	dir      string
	children []*exec.Cmd
}

func (t *trip) run() (woken, answered time.Duration, err error) {
	store, err := intercom.Open(t.ctx, t.dir)
	if err != nil {
		return 0, 0, err
	}
	defer store.Close()
	asker, err := store.JoinShell("doctor", "", t.dir)
	if err != nil {
		return 0, 0, err
	}
	server, err := t.server()
	if err != nil {
		return 0, 0, fmt.Errorf("the server does not start: %w", err)
	}
	noticed, err := t.monitor(store)
	if err != nil {
		return 0, 0, fmt.Errorf("the monitor does not start: %w", err)
	}

	start := time.Now()
	asked, err := asker.Send(intercom.Draft{To: standIn, Text: "Are you there?", ExpectsReply: true})
	if err != nil {
		return 0, 0, fmt.Errorf("the send fails: %w", err)
	}
	if !<-noticed {
		return 0, 0, errors.New("the monitor gives no notice")
	}
	woken = time.Since(start)
	_, err = server.CallTool(t.ctx, mcp.CallToolRequest{Params: mcp.CallToolParams{Name: "intercom_reply", Arguments: tools.ReplyArgs{AskID: asked[0].ID, Message: "Yes"}}})
	mail, _, readErr := asker.Pending(t.ctx, intercom.Reading{})
	if err != nil || readErr != nil || len(mail) != 1 {
		return 0, 0, errors.Join(errors.New("the reply does not arrive"), err, readErr)
	}
	return woken, time.Since(start), nil
}

func (t *trip) start(program string, args ...string) (io.WriteCloser, io.Reader, error) {
	cmd := exec.CommandContext(t.ctx, host.Program(program), args...)
	cmd.Env = []string{"HOME=" + t.dir, "AGENT_INTERCOM_HOME=" + t.dir, "AGENT_INTERCOM_SESSION_ID=" + standIn}
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	err := errors.Join(inErr, outErr, cmd.Start())
	if err == nil {
		t.children = append(t.children, cmd)
	}
	return in, out, err
}

func (t *trip) server() (*client.Client, error) {
	in, out, err := t.start(host.Product, "mcp", "--tools", "intercom")
	if err != nil {
		return nil, err
	}
	server := client.NewClient(transport.NewIO(out, in, nil))
	if err = server.Start(t.ctx); err == nil {
		_, err = server.Initialize(t.ctx, mcp.InitializeRequest{Params: mcp.InitializeParams{ProtocolVersion: "2025-11-25", ClientInfo: mcp.Implementation{Name: "doctor"}}})
	}
	return server, err
}

// monitor returns once a sender would be told that the stand-in is being woken. The channel says whether it gave a notice.
func (t *trip) monitor(store *intercom.Store) (<-chan bool, error) {
	_, out, err := t.start(host.WakeProgram, "monitor", standIn)
	if err != nil {
		return nil, err
	}
	noticed := make(chan bool, 1)
	go func() { noticed <- bufio.NewScanner(out).Scan() }()
	return noticed, store.Watcher().Until(t.ctx, func(next *presence.Next) (bool, error) {
		if len(noticed) > 0 {
			return false, errors.New("it ends or speaks before there is mail")
		}
		next.After(10 * time.Millisecond)
		peers, err := store.Peers("", false)
		return slices.ContainsFunc(peers, func(p intercom.Peer) bool { return p.Route == presence.Monitor }), err
	})
}
