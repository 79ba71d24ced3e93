package grok

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"

	"agent-intercom/internal/frame"
	"agent-intercom/internal/host"
)

const (
	leaderPatience = 5 * time.Second
	maxLeaderFrame = 64 << 20
)

// leaderWaker wakes a session through the leader that runs it.
type leaderWaker struct {
	socket  string
	session host.Native
	// windowDue is the time by which a new session's window has connected, if it has one.
	windowDue time.Time
}

// LeaderWaker wakes a running session through the leader behind socket.
func (Host) LeaderWaker(socket string, session host.Native) host.Waker {
	return &leaderWaker{socket: socket, session: session}
}

func (*leaderWaker) Route() host.Route { return host.Leader }

func (w *leaderWaker) Wake(_ context.Context, notice string) error {
	// A leader unloads a new session if we leave it before its own window has connected.
	if time.Now().Before(w.windowDue) {
		if _, shown := Window(w.session.Home, w.session.ID); !shown {
			return host.ErrNotSent
		}
	}
	return dial(w.socket, func(conn io.ReadWriter) error { return interject(conn, w.session.ID, notice) })
}

// CallLeader calls one ACP method of the leader behind socket. Its result is decoded into result, unless that is nil.
func CallLeader(socket, method string, params, result any) error {
	return dial(socket, func(conn io.ReadWriter) error { return call(conn, method, params, result) })
}

// dial gives each call a connection of its own, because an open one keeps the session loaded.
func dial(socket string, use func(io.ReadWriter) error) error {
	conn, err := net.DialTimeout("unix", socket, leaderPatience)
	if err != nil {
		return errors.Join(host.ErrNotSent, err)
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(leaderPatience)); err != nil {
		return errors.Join(host.ErrNotSent, err)
	}
	return use(conn)
}

type leaderFrame struct {
	Type         string    `json:"type"`
	ClientType   string    `json:"client_type,omitempty"`
	Mode         string    `json:"mode,omitempty"`
	Capabilities *struct{} `json:"capabilities,omitempty"`
	Ready        *bool     `json:"ready,omitempty"`
	Payload      string    `json:"payload,omitempty"`
}

type interjection struct {
	SessionID string `json:"sessionId"`
	Text      string `json:"text"`
	ID        string `json:"interjectionId"`
}

func interject(conn io.ReadWriter, sessionID, text string) error {
	return call(conn, "_x.ai/interject", interjection{sessionID, text, host.Product + "-" + strconv.FormatInt(time.Now().UnixNano(), 36)}, nil)
}

func call(conn io.ReadWriter, method string, params, result any) error {
	if err := register(conn); err != nil {
		return errors.Join(host.ErrNotSent, err)
	}
	request, err := json.Marshal(struct {
		Version string `json:"jsonrpc"`
		ID      int    `json:"id"`
		Method  string `json:"method"`
		Params  any    `json:"params"`
	}{"2.0", 1, method, params})
	if err == nil {
		err = frame.Write(conn, leaderFrame{Type: "acp", Payload: string(request)})
	}
	if err != nil {
		return errors.Join(host.ErrNotSent, err)
	}
	err = awaitReply(conn, result)
	_ = frame.Write(conn, leaderFrame{Type: "disconnect"}) // Closing says the same.
	return err
}

func register(conn io.ReadWriter) error {
	err := frame.Write(conn, leaderFrame{Type: "register", ClientType: host.Product, Mode: "stdio", Capabilities: &struct{}{}})
	for err == nil {
		var got leaderFrame
		err = frame.Read(conn, maxLeaderFrame, &got)
		if got.Type == "leader_ready" || got.Type == "registered" && (got.Ready == nil || *got.Ready) {
			break
		}
	}
	return err
}

// awaitReply passes over everything else, and above all never answers a permission request.
func awaitReply(conn io.Reader, result any) error {
	for {
		var got leaderFrame
		if err := frame.Read(conn, maxLeaderFrame, &got); err != nil {
			return err
		}
		var reply struct {
			ID     int
			Method string
			Result json.RawMessage
			Error  *struct {
				Message string
				Data    json.RawMessage
			}
		}
		switch {
		case json.Unmarshal([]byte(got.Payload), &reply) != nil || reply.ID != 1 || reply.Method != "":
		case reply.Error == nil && result == nil:
			return nil
		case reply.Error == nil:
			return json.Unmarshal(reply.Result, result)
		case strings.Contains(reply.Error.Message+string(reply.Error.Data), "session not found"):
			return host.ErrNotSent
		default:
			return fmt.Errorf("%q %q", reply.Error.Message, reply.Error.Data)
		}
	}
}
