package presence

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
)

// Box is the folder of one peer.
type Box string

// Mark says in constant space what a peer's mail calls for. Positions count all mail in the store.
type Mark struct {
	Unread int `json:"unread"`
	// Oldest and Latest bound the mail that should wake the peer and has not been shown to it. Zero means none.
	Oldest int64 `json:"oldest"`
	Latest int64 `json:"latest"`
	// Owed counts the asks and tasks that the peer has been shown and not answered.
	Owed int `json:"owed"`
	// LatestOwed is the position of the newest of those. It is zero if the peer has since asked or delegated, and waits for that.
	LatestOwed int64 `json:"latestOwed"`
	// Asks is how many of Owed are asks, which closing text can answer.
	Asks int `json:"asks"`
	// Mirrored is the last mail in the mirror.
	Mirrored int64 `json:"mirrored"`
	// Listening means that a call of the peer is waiting for mail.
	Listening bool `json:"listening"`
}

// ClosingAnswers reports whether the running turn's closing text is to be an answer:
// mail began the turn, and the one thing that it has come to owe is an ask.
func (m Mark) ClosingAnswers(turn Turn) bool {
	return turn.Busy && turn.ByMail && m.Asks == turn.AsksBefore+1 && m.Owed == turn.OwedBefore+1
}

// Alive is held by the peer's session.
func (b Box) Alive() Lock { return Lock(b.file("alive.lock")) }

// Mark is written after every change to the peer's mail.
func (b Box) Mark() Record[Mark] { return Record[Mark](b.file("mark.json")) }

// Notice is what the peer has been told.
func (b Box) Notice() Record[Notice] { return Record[Notice](b.file("notice.json")) }

// Mirror is the default place of the peer's mirror.
func (b Box) Mirror() Mirror { return Mirror(b.file("inbox.jsonl")) }

func (b Box) file(name string) string { return filepath.Join(string(b), name) }

// Mirror is the path of an append-only copy of a peer's mail, for other programs. We never read it back.
type Mirror string

// MirrorLimit is the size in bytes at which a mirror is renamed aside, replacing the one before.
const MirrorLimit = 4 << 20

// Line is one message in a mirror.
type Line struct {
	Time         int64  `json:"ts"`
	FromID       string `json:"fromId"`
	FromName     string `json:"fromName,omitempty"`
	MessageID    string `json:"messageId"`
	Team         string `json:"team,omitempty"`
	ReplyTo      string `json:"replyTo,omitempty"`
	ExpectsReply bool   `json:"expectsReply"`
	Kind         string `json:"kind"`
	Text         string `json:"text"`
}

// Append adds a line. Callers take turns.
func (m Mirror) Append(line Line) error {
	file, err := create(string(m), os.O_RDWR|os.O_APPEND)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Size() >= MirrorLimit {
		if err := os.Rename(string(m), string(m)+".1"); err != nil {
			return err
		}
		return m.Append(line)
	}
	var data bytes.Buffer
	last := make([]byte, 1)
	if _, err := file.ReadAt(last, info.Size()-1); err == nil && last[0] != '\n' {
		data.WriteByte('\n') // A torn line must not spoil this one.
	}
	if err := json.NewEncoder(&data).Encode(line); err != nil {
		return err
	}
	_, err = file.Write(data.Bytes())
	return err
}
