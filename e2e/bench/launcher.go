package main

import (
	"encoding/json"

	"agent-intercom/e2e/rig"
	"agent-intercom/internal/host"
)

func init() {
	scenario("launcher/hook", launcherHook)
	scenario("launcher/server", launcherServer)
}

// launcherHook times hooks/hooks.json's command, which both hosts give to a shell.
func launcherHook(b *bench) {
	b.Setup()
	var file struct {
		Hooks map[string][]struct{ Hooks []struct{ Command string } }
	}
	b.Check(json.Unmarshal([]byte(b.Read(rig.Repo()+"/hooks/hooks.json")), &file))
	const event = `{"hook_event_name":"PostToolUse","session_id":"s","tool_name":"Read"}`
	b.compare(300, b.spawnFloor(),
		b.process("the helper alone", event, host.WakeProgram, "hook"),
		b.process("the plugin's hook command", event, "sh", "-c", file.Hooks["PostToolUse"][0].Hooks[0].Command))
}

func launcherServer(b *bench) {
	launch := b.Plugin() + "/plugin/launch"
	b.compare(50, b.serverStart("start to initialize", host.Product, "mcp"), b.serverStart("the same through the launcher", launch, host.Product, "mcp"))
}
