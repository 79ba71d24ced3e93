package intercom

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"time"

	"agent-intercom/intercom/presence"
)

const (
	// MaxWait is the longest that a caller may ask to wait.
	MaxWait = time.Hour
	// MaxWaits is how many calls of one session may wait at once, which leaves its server workers for others.
	MaxWaits = 64
)

// Reading says how to read unread mail.
type Reading struct {
	MarkRead bool
	// Wait is how long to wait while there is no unread mail that would wake the reader.
	Wait time.Duration
	// After is the id of the last message of the page before.
	After string
	// Take, if set, is offered each message in turn, and ends the page by refusing one.
	Take func(Message) bool
}

// Pending returns unread mail, oldest first, and counts what lies beyond it. What it returns
// causes no further notice. If ctx has ended, it changes nothing.
func (s *Session) Pending(ctx context.Context, reading Reading) (page []Message, more int, err error) {
	var after int64
	if reading.After != "" {
		if after, _, err = position(reading.After); err != nil {
			return nil, 0, err
		}
	}
	if reading.Wait > 0 {
		stop, err := s.listen()
		if err != nil {
			return nil, 0, err
		}
		defer stop()
		err = s.wait(ctx, reading.Wait, func(t *tx, _ *presence.Next) (found bool, err error) {
			err = t.Scan(fields(&found), "SELECT EXISTS (SELECT 1 FROM messages WHERE recipient = ? AND read_at = 0 AND seq > ? AND NOT quiet)", s.key, after)
			return found, err
		})
		if err != nil {
			return nil, 0, err
		}
	}
	err = s.store.write(func(t *tx) error {
		for {
			next, err := first(t.messages("WHERE recipient = ? AND read_at = 0 AND seq > ? ORDER BY seq LIMIT 1", s.key, after))
			if err != nil && !errors.Is(err, sql.ErrNoRows) {
				return err
			}
			if next.Read = reading.MarkRead; err != nil || reading.Take != nil && !reading.Take(next) {
				break
			}
			page, after = append(page, next), next.seq
		}
		return cmp.Or(s.show(t, reading.MarkRead, page...), s.deepen(t, page),
			t.Scan(fields(&more), "SELECT count(*) FROM messages WHERE recipient = ? AND read_at = 0 AND seq > ?", s.key, after),
			ctx.Err())
	})
	if err != nil {
		return nil, 0, err
	}
	return page, more, nil
}

// show records that the session has been given these messages of its own.
func (s *Session) show(t *tx, markRead bool, messages ...Message) error {
	var readAt int64
	if markRead {
		readAt = t.now
	}
	for _, m := range messages {
		t.touched[s.key] = true
		if err := t.Exec("UPDATE messages SET shown = 1, read_at = ? WHERE seq = ? AND read_at = 0", readAt, m.seq); err != nil {
			return err
		}
	}
	return nil
}

// deepen makes the session's next message one hop deeper than any of these.
func (s *Session) deepen(t *tx, page []Message) error {
	if len(page) == 0 {
		return nil
	}
	self, err := t.peer(s.key)
	if err != nil {
		return err
	}
	depth, typedAt := self.recentDepth(t.now), self.typedAt(t.now)
	for _, m := range page {
		if m.SentAt >= typedAt { // Or else a person could never take up a conversation that has been stopped.
			depth = max(depth, m.Hops)
		}
	}
	return t.Exec("UPDATE peers SET depth = ?1, depth_at = ?2, active_at = ?2 WHERE key = ?3", depth, t.now, s.key)
}

// wait runs done after each change to the session's mail, until it is true or the time is up.
func (s *Session) wait(ctx context.Context, limit time.Duration, done func(*tx, *presence.Next) (bool, error)) error {
	timed, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := s.store.watcher.Until(timed, func(next *presence.Next) (bool, error) {
		if next.On(string(s.box)); s.closed.Load() { // What comes now is for whoever has the address next.
			return false, refuse("this session has left the address at which it was waiting; intercom_whoami gives its present one")
		}
		return read(s.store, func(t *tx) (bool, error) { return done(t, next) })
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return ctx.Err()
	}
	return err
}

// listen says, until stop is called, that mail will be picked up without a notice.
func (s *Session) listen() (stop func(), err error) {
	count := func(change int) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.listeners+change > MaxWaits {
			return refuse("%d calls are waiting already, which is the limit; send without waiting, or let some end", MaxWaits)
		}
		s.listeners += change
		_ = s.box.Mark().Update(func(m *presence.Mark) { m.Listening = s.listeners > 0 }) // At worst, one notice too many.
		return nil
	}
	return func() { _ = count(-1) }, count(1)
}

// Outstanding is a session's open asks and tasks, oldest first, each with only the start of its text.
type Outstanding struct {
	Asks, TasksOwed, TasksAwaited []Message
	// AskCount and its like count also what is beyond the lists.
	AskCount, OwedCount, AwaitedCount int
}

// Outstanding returns at most limit of each.
func (s *Session) Outstanding(limit int) (Outstanding, error) {
	return read(s.store, func(t *tx) (o Outstanding, err error) {
		gather := func(list *[]Message, count *int, index, where string) (err error) {
			from := "FROM messages INDEXED BY " + index + " WHERE open AND " + where
			*list, err = t.headings("WHERE seq IN (SELECT seq "+from+" ORDER BY seq LIMIT ?) ORDER BY seq", s.key, limit)
			return cmp.Or(err, t.Scan(fields(count), "SELECT count(*) "+from, s.key))
		}
		err = cmp.Or(
			gather(&o.Asks, &o.AskCount, "messages_owed", "recipient = ? AND kind != 'task'"),
			gather(&o.TasksOwed, &o.OwedCount, "messages_owed", "recipient = ? AND kind = 'task'"),
			gather(&o.TasksAwaited, &o.AwaitedCount, "messages_awaited", "sender = ? AND kind = 'task'"))
		return o, err
	})
}

func fields(destinations ...any) []any { return destinations }
