package evidence

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
)

// OpenChain returns one task that stands for several which worked in place one after another,
// oldest first. Its report, diff and undo cover those of them that have not been undone.
func (s Store) OpenChain(ids ...string) (*Task, error) {
	chain, err := s.Open(ids[len(ids)-1])
	if err != nil {
		return nil, err
	}
	for _, id := range ids[:len(ids)-1] {
		dir, known := s.find(id)
		if !known {
			return nil, ErrUnknown
		}
		if projectDir(dir) != projectDir(chain.dir) {
			return nil, errors.New("these jobs were recorded by different versions, or in different projects: take them one by one")
		}
		chain.earlier = append(chain.earlier, dir)
	}
	return chain, nil
}

// loadChain sums up tasks. Saving the sum only marks its members as undone.
func loadChain(ctx context.Context, dirs []string) (*work, error) {
	var sum *work
	var members []*work
	for i, dir := range dirs {
		member, err := load(dir, true)
		if err != nil {
			return nil, err
		}
		if member.Undone && (sum != nil || i < len(dirs)-1) {
			continue
		}
		members = append(members, member)
		next, err := load(dir, true) // The sum takes this one apart.
		if err != nil {
			return nil, err
		}
		if sum == nil {
			sum = next
		} else if err := sum.append(ctx, next); err != nil {
			return nil, err
		}
	}
	sum.members, sum.Rendered = members, false
	return sum, nil
}

func (w *work) saveMembers() error {
	for _, member := range w.members {
		if member.Undoing == w.Undoing && member.Undone == w.Undone {
			continue
		}
		member.Undoing, member.Undone, member.Overdue = w.Undoing, w.Undone, w.Overdue
		if err := member.save(); err != nil {
			return err
		}
	}
	return nil
}

// append adds the changes of a later task. What others did between the two stays theirs.
func (w *work) append(ctx context.Context, later *work) error {
	for sum, added := range map[*changeSet]changeSet{&w.byWorker: later.byWorker, &w.byJob: later.byJob} {
		for name, d := range added {
			sum.forgetIfReverted(name, d.Before)
			if err := sum.add(ctx, w.store, name, d.Before, d.After); err != nil {
				return err
			}
			if d.Mixed {
				(*sum)[name] = delta{Before: cmp.Or((*sum)[name].Before, d.Before), After: d.After, Mixed: true}
			}
		}
	}
	for name, d := range later.byVerify {
		w.byVerify.extend(name, d.Before, d.After)
	}
	for dir, r := range later.repositories {
		if known := w.repositories[dir]; known != nil {
			known.append(ctx, r)
		} else {
			w.repositories[dir] = r
		}
	}
	maps.Copy(w.Secret, later.Secret)
	maps.Copy(w.SecretBlobs, later.SecretBlobs)
	maps.Copy(w.SessionWrote, later.SessionWrote)
	maps.Copy(w.PutBack, later.PutBack)
	maps.Copy(w.TestScripts, later.TestScripts)
	maps.Copy(w.TestTargets, later.TestTargets)
	w.dir, w.last, w.Overdue, w.Undoing = later.dir, later.last, later.Overdue, later.Undoing
	w.Commits, w.FirstHead = slices.Concat(w.Commits, later.Commits), cmp.Or(w.FirstHead, later.FirstHead)
	return nil
}

func (r *repository) append(ctx context.Context, later *repository) {
	if len(later.State.Refs) == 0 {
		return // It was unreadable all through the later task.
	}
	if r.Damage != "" {
		r.countLostRefs()
	}
	c, added := &r.Changes, later.Changes
	c.LostObjects = slices.Concat(c.LostObjects, r.State.objectFiles.without(later.State.objectFiles), added.LostObjects)
	r.State, r.Damage, r.Remains = later.State, later.Damage, later.Remains
	if r.Created {
		r.Damage = ""
		return
	}
	for name, d := range added.Refs {
		c.moveRef(ctx, r, name, d.Before, d.After)
	}
	for name, d := range added.Files {
		c.Files.extend(name, d.Before, d.After)
	}
	c.changeStash(added.StashBefore, added.Dropped, added.Pushed)
	c.Index, c.Head = slices.Concat(c.Index, added.Index), cmp.Or(added.Head, c.Head)
	c.HeadCommit = cmp.Or(c.HeadCommit, added.HeadCommit)
}
