package executor

import (
	"agent-intercom/executor/evidence"
	"os"
)

const meanwhile = evidence.Outside

func sandboxOff() bool { return os.Getenv("MCP_GROK_SANDBOX") == "off" }
