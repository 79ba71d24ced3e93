package tools_test

import (
	"os"
	"testing"

	"agent-intercom/intercom/tools"
	"agent-intercom/internal/mcptool/mcptest"
)

func TestSchemasAndInstructionsFitTheirBudget(t *testing.T) {
	const budget, monitorOffer = 8000, 400
	instructions, err := os.ReadFile("../../plugin/instructions.txt")
	if err != nil {
		t.Fatal(err)
	}
	mcptest.Snapshot(t, tools.Set(nil), "tools.json", budget-len(instructions)-monitorOffer)
}
