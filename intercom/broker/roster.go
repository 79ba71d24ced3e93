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

func (l *link) note(s session) {
	s = s.clipped()
	before, known := l.roster[s.ID]
	if l.roster != nil && isID(s.ID) && before != s && (known || len(l.roster) < maxSessions) {
		l.roster[s.ID] = s
		l.noteChange(s.ID)
		if !known {
			delete(l.resting, s.ID)
		}
	}
}

// noteChange forgets a peer that came and went before the store heard of it, so that memory follows the roster.
func (l *link) noteChange(id string) {
	if _, present := l.roster[id]; present || l.gateway.Sees(id) {
		l.changed[id] = true
	} else {
		delete(l.changed, id)
	}
}

func (l *link) storeRoster() {
	began := time.Now()
	var present []intercom.Foreigner
	var left []string
	for id := range l.changed {
		if s, ok := l.roster[id]; ok {
			present = append(present, s.foreigner())
		} else {
			left = append(left, id)
		}
	}
	if len(l.changed) > 0 && l.gateway.Update(present, left) == nil { // Else it is tried again.
		clear(l.changed)
	}
	l.nextStore = time.Now().Add(min(max(rosterEvery, rosterShare*time.Since(began)), lookEvery))
}
