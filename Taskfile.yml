version: "3"

vars:
  VERSION:
    sh: git describe --tags --dirty 2>/dev/null || echo 0.0.0-dev
  # The tags leave out Markdown and tracing code that spawn would only pay to start.
  GO_BUILD: CGO_ENABLED=0 go build -tags urfave_cli_no_docs,grpcnotrace -ldflags "-s -X main.version={{.VERSION}}"
  E2E: go test -tags e2e -exec {{shellQuote .ROOT_DIR}}/e2e/loopback-only.sh -count 1 -timeout 40m ./e2e

tasks:
  build:
    desc: Build bin/spawn
    cmd: "{{.GO_BUILD}} -o bin/ ./cmd/spawn"

  test:
    desc: Run the unit and acceptance tests
    deps: [examples]
    cmd: go test ./...

  race:
    desc: Run them with the race detector, in the built binary too
    deps: [examples]
    cmd: SPAWN_TEST_RACE=1 go test -race -count 1 -timeout 30m ./...

  lint:
    desc: Lint and type-check for Linux, macOS and Windows
    cmds:
      - for: [linux, darwin, windows]
        cmd: GOOS={{.ITEM}} golangci-lint run
      - go mod tidy -diff

  clis:
    desc: Install the pinned agent CLIs into e2e/clis
    dir: e2e/clis
    # grok's install script would otherwise write to ~/.grok.
    cmd: GROK_HOME="$PWD/node_modules/.grok" npm install
    status:
      - test node_modules/.package-lock.json -nt package.json

  examples:
    desc: Install the JavaScript plugin's pinned packages, if there is npm
    dir: examples/spawn-membrane-node
    cmd: npm install
    status:
      - test node_modules/.package-lock.json -nt package.json || ! command -v npm

  e2e:
    desc: Test against the real agent CLIs, systemd, sshd and Wine
    deps: [clis]
    cmd: "{{.E2E}} {{.CLI_ARGS}}"

  bench:
    desc: Time spawn against bare tmux
    deps: [clis]
    cmds:
      - go test ./bench -run '^$' -bench . -benchtime 1x -v {{.CLI_ARGS}}
      - "{{.E2E}} -run '^$' -bench . -benchtime 1x -v"

  package:
    desc: Build the archives and .deb files into dist/
    cmd: packaging/package.sh {{.VERSION}}
    env:
      GO_BUILD: "{{.GO_BUILD}}"

  generate:
    desc: Regenerate the plugin protocol's code, the manifest's schema and the shipped manifests' index
    cmds:
      - cd membrane/plugin && go run github.com/bufbuild/buf/cmd/buf@v1.75.0 generate
      - go test ./schema ./providers/manifests -update
