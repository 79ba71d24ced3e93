version: "2"
linters:
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocritic, intrange, modernize, nilerr, nolintlint, revive, rowserrcheck, thelper, unconvert, unparam, usetesting]
  settings:
    errcheck:
      exclude-functions: ["(*database/sql.Tx).Rollback"]
    depguard:
      rules:
        helper-stays-small:
          files: ["**/wake/*.go", "**/hooks/*.go", "**/intercom/presence/*.go", "**/internal/host/*.go", "**/cmd/agent-intercom-grok-wake/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, agent-intercom/hooks$, agent-intercom/wake$, agent-intercom/intercom/presence$, agent-intercom/internal/frame$, agent-intercom/internal/host$, agent-intercom/internal/version$, github.com/adrg/xdg, github.com/fsnotify/fsnotify, github.com/gofrs/flock, github.com/pelletier/go-toml/v2, golang.org/x/sys]
        domain-has-no-face:
          files: ["${base-path}/intercom/**", "${base-path}/executor/**", "${base-path}/grove/**", "!**/tools/*.go", "!$test"]
          deny:
            - {pkg: github.com/mark3labs/mcp-go, desc: MCP belongs in a tools package}
            - {pkg: agent-intercom/internal/mcptool, desc: MCP belongs in a tools package}
            - {pkg: github.com/spf13/cobra, desc: flags belong in cmd}
            - {pkg: agent-intercom/plugin, desc: imports run from cmd and plugin downwards}
        intercom-is-below-executor:
          files: ["${base-path}/intercom/**", "!$test"]
          deny:
            - {pkg: agent-intercom/executor, desc: the executor builds on the intercom}
        grove-stands-alone:
          files: ["${base-path}/grove/**", "${base-path}/cmd/grove/**"]
          deny:
            - {pkg: agent-intercom/intercom, desc: Grove stands alone}
            - {pkg: agent-intercom/executor, desc: Grove stands alone}
        nothing-needs-grove:
          files: [$all, "!${base-path}/grove/**", "!${base-path}/cmd/grove/**", "!$test"]
          deny:
            - {pkg: agent-intercom/grove, desc: Grove stands alone}
  exclusions:
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
run:
  allow-parallel-runners: true
