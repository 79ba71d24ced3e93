package executor

import (
	"os"
	"strconv"
	"strings"
	"time"
)

// DefaultTimeoutSec is how long a run of Grok may take unless the request says otherwise.
func DefaultTimeoutSec() int { return setting("MCP_GROK_TIMEOUT_SEC", 600) }

func maxOutput() int { return setting("MCP_GROK_MAX_OUTPUT_CHARS", 80_000) }

func maxRunning() int { return setting("MCP_GROK_MAX_JOBS", 4) }

// parkAfter stays below the half hour after which Grok 1.0.41 gives up on a question and guesses.
func parkAfter() time.Duration {
	return seconds(min(setting("MCP_GROK_ADVISOR_TIMEOUT_SEC", 900), 1700))
}

// setting reads a number above 0. Anything else means the default, as it does for mcp-grok-executor.
func setting(name string, fallback int) int {
	if n, err := strconv.ParseInt(variable(name), 10, 32); err == nil && n > 0 {
		return int(n)
	}
	return fallback
}

func variable(name string) string { return strings.TrimSpace(os.Getenv(name)) }

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }
