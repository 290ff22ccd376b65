version: "2"

run:
  build-tags: [tools]
  allow-parallel-runners: true

linters:
  default: none
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errcheck
    - exhaustive
    - forbidigo
    - gocheckcompilerdirectives
    - gochecknoinits # Start-up is paid on every command.
    - govet
    - ineffassign
    - makezero
    - misspell
    - nilnesserr
    - nolintlint
    - reassign
    - staticcheck
    - unused
    - wastedassign
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    forbidigo:
      forbid:
        - {pattern: '^(os\.(Getenv|LookupEnv|Environ|Getwd|UserHomeDir)|(unix|syscall)\.Getwd)$', msg: take it from caller.Caller}
    govet:
      enable: [nilness, unusedwrite]
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        outer:
          files: ["${config-path}/outer/**"]
          deny:
            - {pkg: github.com/airlock/airlock/inner, desc: the stages share only shared/}
            - {pkg: github.com/airlock/airlock/integration, desc: the product does not import its tests}
        inner:
          files: ["${config-path}/inner/**"]
          deny:
            - {pkg: github.com/airlock/airlock/outer, desc: the stages share only shared/}
            - {pkg: github.com/airlock/airlock/integration, desc: the product does not import its tests}
        shared:
          files: ["${config-path}/shared/**"]
          deny:
            - {pkg: github.com/airlock/airlock/outer, desc: shared/ imports neither stage}
            - {pkg: github.com/airlock/airlock/inner, desc: shared/ imports neither stage}
            - {pkg: github.com/airlock/airlock/integration, desc: the product does not import its tests}
        integration:
          files: ["${config-path}/integration/**"]
          deny:
            - {pkg: github.com/airlock/airlock/inner, desc: black-box tests import only outer}
            - {pkg: github.com/airlock/airlock/shared, desc: black-box tests import only outer}
        confine:
          files: ["${config-path}/inner/internal/confine/**"]
          deny:
            - {pkg: github.com/airlock/airlock/inner/internal/supervise, desc: the confining code is audited alone}
            - {pkg: github.com/airlock/airlock/inner/internal/helper, desc: the confining code is audited alone}
        supervise:
          files: ["${config-path}/inner/internal/supervise/**"]
          deny:
            - {pkg: github.com/airlock/airlock/inner/internal/helper, desc: helpers run as commands and never inside PID 1}
        helpers:
          files: ["${config-path}/inner/internal/helper/**"]
          list-mode: lax
          allow: [github.com/airlock/airlock/inner/internal/process]
          deny:
            - {pkg: github.com/airlock/airlock/inner, desc: helpers import only process and shared/}
        mounter-and-process:
          files: ["${config-path}/inner/internal/mounter/**", "${config-path}/inner/internal/process/**"]
          deny:
            - {pkg: github.com/airlock/airlock/inner, desc: these import only shared/}
        no-mounter:
          files: ["${config-path}/inner/internal/**"]
          deny:
            - {pkg: github.com/airlock/airlock/inner/internal/mounter, desc: only main starts the mounter}
        plan:
          files: ["${config-path}/outer/internal/plan/**", "!$test"]
          deny:
            - {pkg: "os", desc: plan is pure}
            - {pkg: "syscall", desc: plan is pure}
            - {pkg: "golang.org/x/sys", desc: plan is pure}
            - {pkg: "github.com/airlock", desc: plan is pure}
        git-rules:
          files: ["${config-path}/outer/internal/gate/rules/**", "${config-path}/outer/internal/gitfile/*.go", "!$test"]
          deny:
            - {pkg: "os", desc: the rules and the parsers are pure}
            - {pkg: "syscall", desc: the rules and the parsers are pure}
            - {pkg: "golang.org/x/sys", desc: the rules and the parsers are pure}
            - {pkg: "github.com/airlock/airlock/outer/internal/hostfs", desc: the rules and the parsers are pure}
        policy:
          files: ["${config-path}/outer/internal/policy/**"]
          deny:
            - {pkg: "github.com/airlock/airlock/outer/internal/hostfs", desc: a policy knows nothing of the host}
            - {pkg: "github.com/airlock/airlock/outer/internal/survey", desc: a policy knows nothing of the host}
            - {pkg: "github.com/airlock/airlock/outer/internal/plan", desc: a policy knows nothing of the host}
            - {pkg: "github.com/airlock/airlock/outer/internal/bwrap", desc: a policy knows nothing of the host}
            - {pkg: "github.com/airlock/airlock/outer/internal/sandbox", desc: a policy knows nothing of the host}
        before-the-start:
          files: ["${config-path}/outer/internal/survey/**", "${config-path}/outer/internal/hostfs/**", "${config-path}/outer/internal/trust/**", "${config-path}/outer/internal/state/**"]
          deny:
            - {pkg: "github.com/airlock/airlock/outer/internal/bwrap", desc: data moves one way}
            - {pkg: "github.com/airlock/airlock/outer/internal/sandbox$", desc: data moves one way}
            - {pkg: "github.com/airlock/airlock/outer/internal/command", desc: data moves one way}
            - {pkg: "github.com/airlock/airlock/outer/internal/network", desc: data moves one way}
            - {pkg: "github.com/airlock/airlock/outer/internal/report", desc: data moves one way}
        after-the-survey:
          files: ["${config-path}/outer/internal/bwrap/**", "${config-path}/outer/internal/command/**", "${config-path}/outer/internal/network/**"]
          deny:
            - {pkg: "github.com/airlock/airlock/outer/internal/survey$", desc: the sandbox package joins these}
            - {pkg: "github.com/airlock/airlock/outer/internal/sandbox", desc: the sandbox package joins these}
        library:
          files: ["${config-path}/outer/*.go", "${config-path}/outer/internal/**", "!$test"]
          deny:
            - {pkg: os/signal, desc: the process's signals are the CLI's}
        seccomp:
          files: ["$all", "!${config-path}/inner/internal/confine/filter/rules/*.go", "!$test"]
          deny:
            - {pkg: github.com/elastic/go-seccomp-bpf, desc: filters are assembled at build time}
            - {pkg: github.com/airlock/airlock/inner/internal/confine/filter/rules, desc: filters are assembled at build time}
  exclusions:
    rules:
      # A deferred Close is for what was only read. Code that writes closes in line, and checks.
      - linters: [errcheck]
        source: '^\s*defer .*\.Close\(.*\)'
      - linters: [forbidigo]
        path-except: ^outer/(internal/|[^/]*$)
      - linters: [forbidigo]
        path: (^outer/internal/caller/|/gittest/|_test\.go$)

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/airlock/airlock]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
