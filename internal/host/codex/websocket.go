package codex

import (
	"bufio"
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"time"
)

// The parts of a frame's first two bytes, from RFC 6455.
const (
	finalBit, maskedBit = 0x80, 0x80

	textFrame, closeFrame, pingFrame, pongFrame = 0x1, 0x8, 0x9, 0xA
	// These values of the length say that the real one follows, in two bytes or in eight.
	length16, length64 = 126, 127
)

const maxMessage = 64 << 20

// websocket is the client's end of a WebSocket. The libraries for it link net/http, which would slow every start of the hook program.
type websocket struct {
	net.Conn
	in      *bufio.Reader
	writing sync.Mutex
}

// upgrade makes the opening handshake on a connection.
func upgrade(conn net.Conn) (*websocket, error) {
	_ = conn.SetDeadline(time.Now().Add(callPatience)) // A closed connection fails below.
	key := base64.StdEncoding.EncodeToString([]byte(rand.Text()[:16]))
	_, err := fmt.Fprintf(conn, "GET / HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: %s\r\n\r\n", key)
	if err != nil {
		return nil, err
	}
	ws := &websocket{Conn: conn, in: bufio.NewReader(conn)}
	line, err := ws.in.ReadString('\n')
	if err == nil && !strings.HasPrefix(line, "HTTP/1.1 101") {
		return nil, fmt.Errorf("the daemon refused a WebSocket with %.80q", line)
	}
	for err == nil && line != "\r\n" {
		line, err = ws.in.ReadString('\n')
	}
	if err != nil {
		return nil, err
	}
	return ws, conn.SetDeadline(time.Time{})
}

func (ws *websocket) send(message []byte) error { return ws.writeFrame(textFrame, message) }

func (ws *websocket) receive() ([]byte, error) {
	var message []byte
	for {
		first, payload, err := ws.readFrame(maxMessage - len(message))
		if err != nil {
			return nil, err
		}
		switch first &^ finalBit {
		case closeFrame:
			return nil, io.EOF
		case pingFrame:
			if err := ws.writeFrame(pongFrame, payload); err != nil {
				return nil, err
			}
		case pongFrame:
		default:
			message = append(message, payload...)
			if first&finalBit != 0 {
				return message, nil
			}
		}
	}
}

func (ws *websocket) readFrame(limit int) (first byte, payload []byte, err error) {
	var head [2]byte
	if _, err := io.ReadFull(ws.in, head[:]); err != nil {
		return 0, nil, err
	}
	length := uint64(head[1]) // A server does not mask its frames.
	switch length {
	case length16:
		var short uint16
		err = binary.Read(ws.in, binary.BigEndian, &short)
		length = uint64(short)
	case length64:
		err = binary.Read(ws.in, binary.BigEndian, &length)
	}
	if err != nil {
		return 0, nil, err
	}
	if length > uint64(limit) {
		return 0, nil, fmt.Errorf("the daemon sent a message of more than %d bytes", maxMessage)
	}
	payload = make([]byte, length)
	_, err = io.ReadFull(ws.in, payload)
	return head[0], payload, err
}

func (ws *websocket) writeFrame(kind byte, payload []byte) error {
	frame := []byte{finalBit | kind}
	switch length := len(payload); {
	case length < length16:
		frame = append(frame, maskedBit|byte(length))
	case length < 1<<16:
		frame = binary.BigEndian.AppendUint16(append(frame, maskedBit|length16), uint16(length))
	default:
		frame = binary.BigEndian.AppendUint64(append(frame, maskedBit|length64), uint64(length))
	}
	// A mask protects HTTP proxies, and a Unix socket has none. A mask of zeros leaves the payload as it is.
	frame = append(frame, 0, 0, 0, 0)
	ws.writing.Lock()
	defer ws.writing.Unlock()
	_, err := ws.Write(append(frame, payload...))
	return err
}
