package evidence

import "context"

// span is the net change of one path.
type span struct {
	Before, After entry
	// Mixed means that someone else's edit lies in between, and could not be taken out.
	Mixed bool
}

func (s span) isFile() bool { return s.Before.isFile() || s.After.isFile() }

// ledger holds the net changes of one party, by path.
type ledger map[string]span

// book adds a change. If someone else has edited the path since the party's last change, their
// edit is carried into Before, so that it does not count as the party's.
func (l ledger) book(ctx context.Context, store objects, name string, from, to entry) error {
	s, known := l[name]
	switch {
	case !known || !s.After.exists() && !s.After.same(from):
		s = span{Before: from}
	case s.After.same(from) || !s.isFile() && !from.isFile():
	default:
		before, clean, err := store.merge(ctx, s.After, from, s.Before)
		if err != nil {
			return err
		}
		if clean {
			s.Before = before
		} else if from.exists() {
			s.Mixed = true
		} else {
			s = span{}
		}
	}
	s.After = to
	l.set(name, s)
	return nil
}

// extend adds a change to a ledger that takes every edit in between for its own.
func (l ledger) extend(name string, from, to entry) {
	if s, known := l[name]; known {
		from = s.Before
	}
	l.set(name, span{Before: from, After: to})
}

func (l ledger) set(name string, s span) {
	if s.Before.same(s.After) && !s.Mixed {
		delete(l, name)
	} else {
		l[name] = s
	}
}

// forgetIfReverted drops a change that someone else has taken back.
func (l ledger) forgetIfReverted(name string, now entry) {
	if s, known := l[name]; known && s.Before.same(now) {
		delete(l, name)
	}
}

// files names the changed files, in order.
func (l ledger) files() []string {
	var names []string
	for _, name := range sortedKeys(l) {
		if l[name].isFile() {
			names = append(names, name)
		}
	}
	return names
}
