version: "2"

run:
  build-tags: [integration]
  tests: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    paths: [node_modules]
    rules:
      # Errors are shown to operators, and many begin with a name such as Talos or Kubernetes.
      - linters: [staticcheck]
        text: ST1005
      - linters: [revive]
        text: error-strings

formatters:
  enable: [gofumpt, goimports]
  settings:
    gofumpt:
      module-path: talos-manager
    goimports:
      local-prefixes: [talos-manager]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
