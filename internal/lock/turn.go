package lock

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

// turnPatience is far longer than anybody holds a lock of TakeTurn, unless its process has been suspended.
const turnPatience = 10 * time.Second

// TakeTurn waits for an exclusive lock that is only ever held for a moment. If it does not come, the error names the holder.
func TakeTurn(path string) (io.Closer, error) {
	ctx, cancel := context.WithTimeout(context.Background(), turnPatience)
	defer cancel()
	held, err := Wait(ctx, path, Exclusive)
	if !errors.Is(err, context.DeadlineExceeded) {
		return held, err
	}
	if pid := Holder(path); pid != 0 {
		return nil, fmt.Errorf("process %d holds %s, and may be suspended; resume it (kill -CONT %[1]d) or end it, and try again", pid, path)
	}
	return nil, fmt.Errorf("a suspended process holds %s; find it with lsof, resume or end it, and try again", path)
}
