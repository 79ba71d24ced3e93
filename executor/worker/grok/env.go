package grok

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agent-intercom/executor/sandbox"
)

const (
	extraRootsVariable = "GROK_EXTRA_CA_BUNDLE"
	authorityFile      = "proxy-ca.pem"
)

// choiceVariables are the user's choices that Grok keeps: of a model, of a way to log in, and of what to turn off.
const choiceVariables = `GROK_DEFAULT_MODEL GROK_WEB_SEARCH_MODEL GROK_MAX_RETRIES GROK_OIDC_* GROK_OAUTH2_* GROK_DISABLE_API_KEY_AUTH GROK_FORCE_LOGIN_TEAM_ID
	GROK_SUBAGENTS GROK_SUBAGENTS_MAX_DEPTH GROK_MAX_CONCURRENT_SUBAGENTS GROK_BACKEND_SEARCH GROK_WEB_FETCH GROK_DISABLE_WEB_* GROK_*_SKILLS_ENABLED DO_NOT_TRACK`

// featuresOff are turned off in every run. The first load the user's servers and hooks, or instructions that we supply ourselves.
// The next send the session elsewhere or keep it, and the last cost requests or wait for a person.
const featuresOff = `CLAUDE_MCPS_ENABLED CLAUDE_HOOKS_ENABLED CURSOR_MCPS_ENABLED CURSOR_HOOKS_ENABLED MANAGED_MCPS_ENABLED MANAGED_MCP_GATEWAY_TOOLS_ENABLED
	CLAUDE_AGENTS_ENABLED CLAUDE_RULES_ENABLED CURSOR_AGENTS_ENABLED CURSOR_RULES_ENABLED
	SESSION_REGISTRY RELAY_SYNC_ENABLED MEMORY TELEMETRY_ENABLED TELEMETRY_TRACE_UPLOAD FEEDBACK_ENABLED SESSION_SEARCH
	SANDBOX_AUTO_ALLOW_BASH WORKFLOWS IMAGE_GEN IMAGE_EDIT VIDEO_GEN AUTO_WAKE TURN_SUMMARY TITLE_REFRESH SESSION_RECAP ASK_USER_QUESTION_TIMEOUT_ENABLED`

// ownVariables are those in which Grok's own process differs from commands.
func (w *Worker) ownVariables(box *sandbox.Box) sandbox.Env {
	own := sandbox.Env{}
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		if sandbox.MatchesAny(strings.Fields(choiceVariables), name) && !strings.Contains(name, "SECRET") {
			own[name] = value
		}
	}
	maps.Copy(own, w.keys.env)
	own["GROK_HOME"], own["GROK_AUTH_PATH"] = w.home, filepath.Join(w.home, loginFile)
	own["GROK_FOLDER_TRUST"] = "1" // The project stays untrusted, so none of its servers and hooks load.
	own["GROK_STORAGE_MODE"] = "local"
	for feature := range strings.FieldsSeq(featuresOff) {
		own["GROK_"+feature] = "0"
	}
	if !w.Network {
		own["GROK_BACKEND_SEARCH"], own["GROK_WEB_FETCH"] = "0", "0"
	}
	for _, name := range sandbox.ProxyVariables {
		own[name] = box.WorkerProxy
	}
	for _, name := range sandbox.NoProxyVariables {
		own[name] = "" // A model on loopback is behind the proxy too.
	}
	own[extraRootsVariable] = filepath.Join(w.home, authorityFile)
	return own
}

// asCommand is a command line that runs a program, which Grok starts, with the environment of commands and the variables in more.
func (s *Session) asCommand(more map[string]string, program ...string) []string {
	args, assignments := []string{"env"}, []string{}
	for _, name := range slices.Sorted(maps.Keys(s.ownVariables)) {
		if _, given := more[name]; given {
			continue
		}
		if value, ok := s.box.Env[name]; ok {
			assignments = append(assignments, name+"="+value)
		} else {
			args = append(args, "-u", name)
		}
	}
	return slices.Concat(args, assignments, program)
}
