package e2e

import (
	"strings"
	"testing"

	"agent-intercom/e2e/rig"
	"agent-intercom/intercom"
	"agent-intercom/internal/host"
)

func TestInputPastALimitIsRefusedInBoundedMemory(t *testing.T) {
	t.Parallel()
	w := rig.New(t).WithoutRaceDetector()
	w.Run("grove", "project", "create", "app", "--root", ".")
	w.Write("file", strings.Repeat("x", intercom.MaxAttachment))
	const endless = `yes | tr -d '\n'`
	request := func(tool, size string) string {
		return `printf '{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"` + tool + `","arguments":{"attachments":[';` +
			`yes {}, | tr -d '\n' | head -c ` + size + `; echo '{}]}}}'`
	}
	for name, c := range map[string]struct{ input, command, said string }{
		"a long request":          {request("intercom_send", "400000000"), host.Product + " mcp", "the limit is 16777216"},
		"a long list":             {request("intercom_send", "9000000"), host.Product + " mcp", `"id":7,"error"`},
		"a long request to Grove": {request("grove_scan", "400000000"), "grove mcp", "the limit is 16777216"},
		"a long list for Grove":   {request("grove_scan", "9000000"), "grove mcp", "100000 values"},
		"an endless message":      {endless, host.Product + " send bob -", "limit of 262144"},
		"an endless prompt":       {endless, host.Product + " run --verify true", "limit is 4194304"},
		"an endless note":         {endless, "grove knowledge write app --key key --title Title --file -", "2 MiB"},
		"an endless hook event":   {`printf '{"prompt":"';` + endless, host.WakeProgram + ` hook && echo "silent"`, "silent"},
		"too many attached files": {"true", host.Product + " send bob hi" + strings.Repeat(" --attach file", 1000), "limit is 16"},
	} {
		// A program that takes more than 400 MB dies, and does not say what is wanted.
		out := w.Try("", "sh", "-c", "{ "+c.input+"; } 2>/dev/null | { ulimit -d 400000; "+c.command+"; } 2>&1")
		if !strings.Contains(out.Stdout, c.said) || strings.Contains(out.Stdout, "goroutine") {
			t.Errorf("%s: %.300s", name, out.Stdout)
		}
	}
}
