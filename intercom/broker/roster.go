package broker

import (
	"time"

	"agent-intercom/intercom"
)

// Our writes of the roster are rosterEvery apart, and take no more than one part in rosterShare of the time,
// so that a chatty broker cannot keep the store from our own mail.
const (
	rosterEvery = 50 * time.Millisecond
	rosterShare = 20
)

func (c *connection) note(s session) {
	s = s.clipped()
	before, known := c.roster[s.ID]
	if c.roster != nil && isID(s.ID) && before != s && (known || len(c.roster) < maxSessions) {
		c.roster[s.ID] = s
		c.noteChange(s.ID)
		if !known {
			delete(c.pausedUntil, s.ID)
		}
	}
}

// noteChange forgets a peer that came and went before the store heard of it, so that memory follows the roster.
func (c *connection) noteChange(id string) {
	if _, present := c.roster[id]; present || c.gateway.Sees(id) {
		c.changed[id] = true
	} else {
		delete(c.changed, id)
	}
}

func (c *connection) storeRoster() {
	began := time.Now()
	var present []intercom.BrokerPeer
	var left []string
	for id := range c.changed {
		if s, ok := c.roster[id]; ok {
			present = append(present, s.peer())
		} else {
			left = append(left, id)
		}
	}
	if len(c.changed) > 0 {
		err := c.gateway.Update(present, left)
		c.logFault(err)
		if err == nil { // Otherwise it is tried again.
			clear(c.changed)
		}
	}
	c.nextStore = time.Now().Add(min(max(rosterEvery, rosterShare*time.Since(began)), lookEvery))
}
