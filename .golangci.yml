version: "2"
linters:
  enable: [bodyclose, copyloopvar, depguard, errorlint, forbidigo, gocritic, intrange, modernize, nilerr, nolintlint, revive, rowserrcheck, thelper, unconvert, unparam, usetesting]
  settings:
    errcheck:
      exclude-functions: ["(*database/sql.Tx).Rollback"]
    forbidigo:
      forbid:
        - {pattern: '^(syscall|unix)\.Flock$', msg: use internal/lock}
    depguard:
      rules:
        hook-program-stays-small:
          files: ["${base-path}/wake/**", "${base-path}/hooks/**", "${base-path}/intercom/presence/**", "${base-path}/intercom/tree/**", "${base-path}/internal/host/**", "${base-path}/cmd/agent-intercom-grok-wake/**", "!$test"]
          deny:
            - {pkg: agent-intercom/intercom$, desc: the hook program links no database}
            - {pkg: agent-intercom/internal/sqlite, desc: the hook program links no database}
            - {pkg: agent-intercom/executor, desc: the hook program links no database}
            - {pkg: net/http, desc: it would slow the hook program's start}
        early-loads-first:
          files: ["${base-path}/internal/program/early/**"]
          allow: [os$, syscall$]
        shared-code-names-no-host:
          files: ["${base-path}/wake/**", "${base-path}/hooks/**", "${base-path}/intercom/**", "${base-path}/plugin/**", "${base-path}/executor/sandbox/**", "${base-path}/executor/run/**", "!$test"]
          deny:
            - {pkg: agent-intercom/internal/host/grok, desc: go through host.Host}
            - {pkg: agent-intercom/internal/host/claude, desc: go through host.Host}
            - {pkg: agent-intercom/internal/host/codex, desc: go through host.Host}
            - {pkg: agent-intercom/internal/host/opencode, desc: go through host.Host}
            - {pkg: agent-intercom/executor/worker/grok, desc: go through worker.Worker}
        only-servers-link-mcp:
          files: [$all, "!${base-path}/*/tools/*.go", "!${base-path}/plugin/*.go", "!${base-path}/internal/mcptool/**", "!${base-path}/cmd/agent-intercom-grok-mcp/**", "!${base-path}/cmd/grove-mcp/**", "!${base-path}/e2e/**", "!$test"]
          deny:
            - {pkg: github.com/mark3labs/mcp-go, desc: MCP belongs in a tools package}
            - {pkg: agent-intercom/internal/mcptool, desc: MCP belongs in a tools package}
            - {pkg: agent-intercom/intercom/tools, desc: call the domain}
            - {pkg: agent-intercom/executor/tools$, desc: call the domain}
            - {pkg: agent-intercom/grove/tools, desc: call the domain}
            - {pkg: agent-intercom/plugin$, desc: that package is the MCP server}
        only-relay-and-hub-link-nats:
          files: [$all, "!${base-path}/intercom/nats/*/*.go", "!${base-path}/e2e/**", "!$test"]
          deny:
            - {pkg: github.com/nats-io, desc: a machine that is not linked pays nothing}
        only-the-registry-names-the-broker:
          files: [$all, "!${base-path}/intercom/transports/*.go", "!${base-path}/intercom/broker/**", "!${base-path}/e2e/**", "!$test"]
          deny:
            - {pkg: agent-intercom/intercom/broker, desc: go through intercom.Transport}
        domains-have-no-flags:
          files: ["${base-path}/intercom/**", "${base-path}/executor/**", "${base-path}/grove/**", "${base-path}/internal/**", "!$test"]
          deny:
            - {pkg: github.com/spf13/cobra, desc: flags belong in cmd}
            - {pkg: agent-intercom/plugin, desc: imports run from cmd and plugin downwards}
        intercom-is-below-executor:
          files: ["${base-path}/intercom/**", "!$test"]
          deny:
            - {pkg: agent-intercom/executor, desc: the executor builds on the intercom}
        internal-and-grove-import-no-domain:
          files: ["${base-path}/internal/**", "${base-path}/grove/**", "!$test"]
          deny:
            - {pkg: agent-intercom/intercom, desc: import only internal}
            - {pkg: agent-intercom/executor, desc: import only internal}
        nothing-needs-grove:
          files: [$all, "!${base-path}/grove/**", "!${base-path}/cmd/grove*/**", "!$test"]
          deny:
            - {pkg: agent-intercom/grove, desc: Grove stands alone}
        flock-is-in-one-place:
          files: [$all, "!${base-path}/internal/lock/**"]
          deny:
            - {pkg: github.com/gofrs/flock, desc: use internal/lock}
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: ^internal/lock/, linters: [forbidigo]}
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
run:
  allow-parallel-runners: true
