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
        seccomp:
          files: ["$all", "!${config-path}/inner/**"]
          deny:
            - {pkg: github.com/elastic/go-seccomp-bpf, desc: only the inner stage assembles filters}
  exclusions:
    rules:
      # A deferred Close is for what was only read. Code that writes closes in line, and checks.
      - linters: [errcheck]
        source: '^\s*defer .*\.Close\(.*\)'

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/airlock/airlock]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
