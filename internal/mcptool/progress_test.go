package mcptool

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
)

func TestASilentCallKeepsItsClientWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		var got []string
		ctx, stop := withProgress(t.Context(), []byte("7"), func(p mcp.ProgressNotificationParams) {
			got = append(got, fmt.Sprintf("%v %s %v %s", time.Since(start), p.ProgressToken, p.Progress, p.Message))
		})
		time.Sleep(15 * time.Second)
		Progress(ctx, "verifying")
		time.Sleep(15 * time.Second)
		stop()
		Progress(ctx, "too late")
		time.Sleep(time.Minute)
		if want := []string{"10s 7 1 still waiting", "15s 7 2 verifying", "25s 7 3 still waiting"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
