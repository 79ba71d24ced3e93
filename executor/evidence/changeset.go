package evidence

import "context"

// delta is the net change of one path.
type delta struct {
	Before, After entry
	// Mixed means that someone else's edit lies in between, and could not be taken out.
	Mixed bool
}

func (d delta) isFile() bool    { return d.Before.isFile() || d.After.isFile() }
func (d delta) isIgnored() bool { return !d.Before.covered() && !d.After.covered() }

// changeSet holds the net changes of one party, by path.
type changeSet map[string]delta

// add enters a change. If someone else has edited the path since the party's last change, their
// edit is merged into Before, so that it does not count as the party's.
func (c changeSet) add(ctx context.Context, store objects, name string, from, to entry) error {
	d, known := c[name]
	switch {
	case !known || !d.After.exists() && !d.After.same(from):
		d = delta{Before: from}
	case d.After.same(from) || !d.isFile() && !from.isFile():
	default:
		before, clean, err := store.merge(ctx, d.After, from, d.Before)
		if err != nil {
			return err
		}
		switch {
		case clean:
			d.Before = before
		case from.exists():
			d.Mixed = true
		default:
			d = delta{}
		}
	}
	d.After = to
	c.set(name, d)
	return nil
}

// extend enters a change, and counts any edit in between as the party's too.
func (c changeSet) extend(name string, from, to entry) {
	if d, known := c[name]; known {
		from = d.Before
	}
	c.set(name, delta{Before: from, After: to})
}

func (c changeSet) set(name string, d delta) {
	if d.Before.same(d.After) && !d.Mixed {
		delete(c, name)
	} else {
		c[name] = d
	}
}

// forgetIfReverted drops a change that someone else has taken back.
func (c changeSet) forgetIfReverted(name string, now entry) {
	if d, known := c[name]; known && d.Before.same(now) {
		delete(c, name)
	}
}

// withoutIgnored gives the changes as a diff shows them, in which an ignored file does not exist.
func (c changeSet) withoutIgnored() changeSet {
	shown := changeSet{}
	for name, d := range c {
		if !d.Before.covered() {
			d.Before = entry{}
		}
		if !d.After.covered() {
			d.After = entry{}
		}
		shown.set(name, d)
	}
	return shown
}

// files names the changed files, in order.
func (c changeSet) files() []string {
	var names []string
	for _, name := range sortedKeys(c) {
		if c[name].isFile() {
			names = append(names, name)
		}
	}
	return names
}
