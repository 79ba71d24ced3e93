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

const unreadAfter = " WHERE recipient = ? AND read_at = 0 AND seq > ? "

func (t *tx) hasUnread(peer, after int64) (bool, error) {
	return value[bool](t, "SELECT EXISTS (SELECT 1 FROM messages"+unreadAfter+")", peer, after)
}

// Pending returns unread mail, oldest first, and counts what lies beyond it. What it returns
// causes no further notice. If ctx has ended, it changes nothing.
func (s *Session) Pending(ctx context.Context, reading Reading) (page []Message, more int, err error) {
	var after int64
	if reading.After != "" {
		after, err = read(s.store, func(t *tx) (int64, error) { return t.cursor(reading.After) })
		if err != nil {
			return nil, 0, err
		}
	}
	if err := s.awaitMail(ctx, after, reading.Wait); err != nil {
		return nil, 0, err
	}
	// With nothing to mark there is no need for the write lock, which a suspended process may hold.
	if waiting, err := read(s.store, func(t *tx) (bool, error) { return t.hasUnread(s.key, after) }); err != nil || !waiting {
		return nil, 0, cmp.Or(err, ctx.Err())
	}
	err = s.store.write(func(t *tx) error {
		for {
			next, err := first(t.messages(unreadAfter+"ORDER BY seq LIMIT 1", s.key, after))
			if errors.Is(err, sql.ErrNoRows) {
				break
			}
			if err != nil {
				return err
			}
			next.Read = reading.MarkRead
			if reading.Take != nil && !reading.Take(next) {
				break
			}
			page = append(page, next)
			after = next.seq
		}
		if more, err = value[int](t, "SELECT count(*) FROM messages"+unreadAfter, s.key, after); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		return s.give(t, reading.MarkRead, page)
	})
	if err != nil {
		return nil, 0, err
	}
	return page, more, nil
}

// awaitMail returns when there is mail after a position that would wake the reader, or the time is up.
func (s *Session) awaitMail(ctx context.Context, after int64, limit time.Duration) error {
	if s.role == Shell { // It has no upkeep, so it learns of a receiver that has gone when it reads.
		if err := s.reportGoneReceivers(); err != nil {
			return err
		}
	}
	if limit <= 0 {
		return nil
	}
	stop, err := s.listen()
	if err != nil {
		return err
	}
	defer stop()
	return s.wait(ctx, limit, func(t *tx, _ *presence.Next) (bool, error) {
		return value[bool](t, "SELECT EXISTS (SELECT 1 FROM messages"+unreadAfter+"AND NOT quiet)", s.key, after)
	})
}

// give records that the session is being given these messages of its own.
func (s *Session) give(t *tx, markRead bool, messages []Message) error {
	for _, m := range messages {
		if err := t.show(markRead, m); err != nil {
			return err
		}
		if m.Open && !m.Shown {
			s.given.add(givenItem{id: m.ID, task: m.Kind == Task, at: t.now})
		}
	}
	return t.deepen(s.key, messages)
}

// show records that a message's recipient knows it.
func (t *tx) show(markRead bool, m Message) error {
	var readAt int64
	if markRead {
		readAt = t.now
	}
	t.touched[m.To.key] = true
	return t.Exec("UPDATE messages SET shown = 1, read_at = iif(read_at, read_at, ?) WHERE seq = ? AND (read_at = 0 OR NOT shown)", readAt, m.seq)
}

// MarkRead marks the session's unread mail as read, up to the message with this id. A reader that
// first reads without marking loses nothing if it cannot show what it got.
func (s *Session) MarkRead(through string) error {
	return s.store.write(func(t *tx) error {
		seq, err := t.position(through)
		if err != nil {
			return err
		}
		t.touched[s.key] = true
		return t.Exec("UPDATE messages SET shown = 1, read_at = ? WHERE recipient = ? AND read_at = 0 AND seq <= ?", t.now, s.key, seq)
	})
}

// wait runs done after each change to the session's mail, until it is true or the time is up.
func (s *Session) wait(ctx context.Context, limit time.Duration, done func(*tx, *presence.Next) (bool, error)) error {
	timed, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := s.store.watcher.Until(timed, func(next *presence.Next) (bool, error) {
		next.On(string(s.box))
		if s.closed.Load() { // Mail that comes now is for whoever has the address next.
			return false, FindAddress.refuse("this session has left the address at which it was waiting")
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
		// If this fails, the session gets one notice too many.
		s.store.LogFault("updating a peer's mark", s.box.Mark().Update(func(m *presence.Mark) { m.Listening = s.listeners > 0 }))
		return nil
	}
	return func() { _ = count(-1) }, count(1)
}

// OpenItems are the newest of some open asks or tasks, newest first, each with only the start of its text.
type OpenItems struct {
	Newest []Message
	// Count includes those that are not listed.
	Count int
}

// Outstanding is what a session has yet to answer, and what it waits for.
type Outstanding struct{ Asks, TasksOwed, TasksAwaited OpenItems }

// Outstanding lists at most limit of each.
func (s *Session) Outstanding(limit int) (Outstanding, error) {
	return read(s.store, func(t *tx) (o Outstanding, err error) {
		if o.Asks, err = t.openItems("messages_owed", "recipient = ?1 AND kind != 'task'", s.key, limit); err != nil {
			return o, err
		}
		if o.TasksOwed, err = t.openItems("messages_owed", "recipient = ?1 AND kind = 'task'", s.key, limit); err != nil {
			return o, err
		}
		o.TasksAwaited, err = t.openItems("messages_awaited", "sender = ?1 AND kind = 'task'", s.key, limit)
		return o, err
	})
}

// openItems selects by a condition in which ?1 is arg, through an index of open messages.
func (t *tx) openItems(index, condition string, arg any, limit int) (items OpenItems, err error) {
	from := "FROM messages m INDEXED BY " + index + " WHERE open AND " + condition
	items.Count, err = value[int](t, "SELECT count(*) "+from, arg)
	if err != nil || items.Count == 0 {
		return items, err
	}
	items.Newest, err = t.newest(from, arg, limit)
	return items, err
}

// newest loads, newest first, the start of the last few messages that a FROM clause selects, in which ?1 is arg.
func (t *tx) newest(from string, arg any, limit int) ([]Message, error) {
	return t.messagesWith(bodyStart, "WHERE seq IN (SELECT seq "+from+" ORDER BY seq DESC"+limitTo(2)+") ORDER BY seq DESC", arg, limit)
}
