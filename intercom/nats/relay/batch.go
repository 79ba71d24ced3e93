package relay

import (
	"encoding/json"
	"errors"
	"fmt"

	"agent-intercom/intercom"
	"agent-intercom/intercom/nats/wire"
	"agent-intercom/internal/excerpt"
)

// format changes when an older relay would misread a batch or a roster. New fields need no new format.
const format = 1

const (
	maxEnvelopes = 64
	maxReports   = 512
	// fullBatch is the size in bytes past which a batch takes no further envelope.
	fullBatch = 1 << 20
	// maxValues is more than any batch or roster within the limits has. It bounds the memory that decoding takes.
	maxValues = 32 << 10
)

var errOverLimit = errors.New("it is over a limit")

// batch is one NATS message from one machine to another. Repeating a batch does no harm.
type batch struct {
	Format int                 `json:"format"`
	Mail   []intercom.Envelope `json:"mail,omitempty"`
	// Through is the last mail that the sender has put in this mailbox. After a restart it goes on from there.
	Through string `json:"through,omitempty"`
	// Reports answer the other machine's Mail. Missing says that some of that came without the mail before it.
	Reports []intercom.Report `json:"reports,omitempty"`
	Missing bool              `json:"missing,omitempty"`
	// Read has the ids of the other machine's mail that has been read. It is repeated until that answers with Heard.
	Read  []string `json:"read,omitempty"`
	Heard []string `json:"heard,omitempty"`
}

func (b batch) empty() bool {
	return len(b.Mail)+len(b.Reports)+len(b.Read)+len(b.Heard) == 0 && !b.Missing
}

// encode leaves out envelopes from the end until the batch is not too large, and sets Through if any are left.
func (b *batch) encode() []byte {
	b.Format = format
	for {
		if len(b.Mail) > 0 {
			b.Through = b.Mail[len(b.Mail)-1].ID
		}
		data := excerpt.JSON(b)
		if len(data) <= fullBatch || len(b.Mail) <= 1 {
			return data
		}
		b.Mail = b.Mail[:len(b.Mail)/2]
	}
}

func decodeBatch(data []byte) (b batch, err error) {
	if err := unmarshal(data, &b, &b.Format); err != nil {
		return batch{}, err
	}
	if len(b.Mail) > maxEnvelopes || max(len(b.Reports), len(b.Read), len(b.Heard)) > maxReports {
		return batch{}, errOverLimit
	}
	return b, nil
}

// announcement is a roster on the wire.
type announcement struct {
	Format int `json:"format"`
	intercom.Roster
}

// encodeRoster leaves out peers and teams from the end, where the offline and the old ones are, until the roster fits.
func encodeRoster(roster intercom.Roster) []byte {
	const headerRoom = 1024 // The server counts a message's headers in its size.
	for {
		data := excerpt.JSON(announcement{format, roster})
		if len(data) <= wire.MaxRoster-headerRoom {
			return data
		}
		roster.Peers, roster.Teams = roster.Peers[:len(roster.Peers)*3/4], roster.Teams[:len(roster.Teams)*3/4]
	}
}

func decodeRoster(data []byte) (intercom.Roster, error) {
	var a announcement
	err := unmarshal(data, &a, &a.Format)
	return a.Roster, err
}

// unmarshal decodes data into value, of which version is the Format field.
func unmarshal(data []byte, value any, version *int) error {
	if excerpt.CountValues(data) > maxValues {
		return errOverLimit
	}
	err := json.Unmarshal(data, value)
	if *version > format {
		return fmt.Errorf("it has format %d and this version reads %d; update Agent Intercom here", *version, format)
	}
	if err != nil || *version != format {
		return errors.New("it is not well formed")
	}
	return nil
}
