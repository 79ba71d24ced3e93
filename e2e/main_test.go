// Package e2e tests the product as its users meet it: real hosts, real processes and a scripted model.
package e2e

import (
	"testing"

	"agent-intercom/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
