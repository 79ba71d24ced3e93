package setup

import (
	"testing"

	"agent-intercom/internal/host/claude"
	"agent-intercom/internal/host/grok"
	"agent-intercom/internal/mcptool/mcptest"
)

func TestPluginHooksFiles(t *testing.T) {
	mcptest.Golden(t, "../grok/hooks.json", string(grok.HooksFile()))
	mcptest.Golden(t, "../../hooks/hooks.json", string(claude.HooksFile()))
}
