package evidence

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// storedForm gives a file as git add would store it, through the user's filters.
func (c *committer) storedForm(ctx context.Context, name string, e entry) (treeEntry, error) {
	if !e.isFile() {
		return treeEntry{}, nil
	}
	key := fmt.Sprint(name, "\x00", e.Mode, e.Blob, e.Stamp)
	if known, ok := c.stored[key]; ok {
		return known, nil
	}
	conversion := "--path=" + name
	if e.Mode == os.ModeSymlink {
		conversion = "--no-filters"
	} else if first := c.work.inCopy[name].Before; first.saved() && first.Blob == c.baseFiles[name].id {
		if e.Blob == first.Blob {
			return treeEntry{mode: gitModeOf(e), id: e.Blob}, nil
		}
		// Git does not convert the line ends of a file that was committed with CRLF.
		converted, err := c.hash(ctx, name, first, conversion)
		if err != nil {
			return treeEntry{}, err
		}
		if converted != first.Blob {
			conversion = "--no-filters"
		}
	}
	id, err := c.hash(ctx, name, e, conversion)
	c.stored[key] = treeEntry{mode: gitModeOf(e), id: id}
	return c.stored[key], err
}

func (c *committer) hash(ctx context.Context, name string, e entry, conversion string) (string, error) {
	file := filepath.Join(c.scratch, "contents")
	if e.saved() {
		if err := blobsToFiles(ctx, c.work.store.Runner, map[string]string{file: e.Blob}); err != nil {
			return "", err
		}
	} else if err := c.copyLarge(name, e, file); err != nil {
		return "", err
	}
	return c.git.Run(ctx, "hash-object", "-w", conversion, "--", file)
}

// copyLarge fetches a file that no snapshot holds from the copy, or from the checkout if the task has changed it since.
func (c *committer) copyLarge(name string, e entry, to string) error {
	root := c.work.Checkout.Root
	if c.work.last[name].Stamp == e.Stamp && !c.work.Copy.Freed {
		root = c.work.Tree.Root
	}
	from, err := os.OpenInRoot(root, name)
	if err != nil {
		return err
	}
	defer from.Close()
	file, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, from)
	return errors.Join(err, file.Close())
}
