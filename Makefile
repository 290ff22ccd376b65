# docs/packaging.md describes each target and variable.

PREFIX ?= /usr/local
VERSION ?= $(shell cat packaging/VERSION)
TOOLS ?= $(CURDIR)/.tools
FUZZTIME ?= 10m
BENCH ?= .
GUESTS ?= amd64

# Go's own installer uses this folder, which sudo leaves off PATH.
PATH := $(PATH):/usr/local/go/bin
export PATH PREFIX DESTDIR VERSION BWRAP BWRAP_SHA256 GO_LDFLAGS

# Pinned tools stay out of go.mod, so that they are no dependency of Airlock's users.
LINT_VERSION := v2.15.0
NFPM_VERSION := v2.48.0
LINT := $(TOOLS)/golangci-lint-$(LINT_VERSION)/golangci-lint
NFPM := $(TOOLS)/nfpm-$(NFPM_VERSION)/nfpm

UNITS := ./inner/... ./outer/... ./shared/...
SCRIPTS := .ci/run $(wildcard packaging/*.sh packaging/apparmor/*.sh integration/hosts/*.sh)

.PHONY: build demo test test-hosts check race cross lint fuzz bench install uninstall dist clean toolchain

# Go decides what is stale: it knows of linker flags and toolchains, and make does not.
build: toolchain
	@sh packaging/build.sh

demo: toolchain
	@sh packaging/need.sh run
	@sh packaging/build.sh
	@sh packaging/demo.sh

test: toolchain
	@sh packaging/need.sh test
	@$(MAKE) --no-print-directory -s $(NFPM)
	go test $(UNITS)
	@TOOLS='$(TOOLS)' sh packaging/passes.sh ./integration/...

test-hosts: toolchain
	@sh packaging/need.sh hosts $(if $(filter all %arm64,$(GUESTS)),arm64)
	@$(MAKE) --no-print-directory -s $(NFPM)
	@TOOLS='$(TOOLS)' go test -v -count=1 -timeout 2h ./integration/hosts -guests '$(GUESTS)' -checks '$(value CHECKS)'

check: toolchain
	go vet -tags tools ./...
	go test $(UNITS)

# Only the integration packages that call the Go API put product code in the test binary.
race: toolchain
	@sh packaging/need.sh test
	go test -race $(UNITS)
	@MODES=native USERS=self TEST_FLAGS=-race sh packaging/passes.sh \
		$$(grep -rlE --include='*_test.go' '\.Policy\(\)|outer\.Policy\{' ./integration | xargs dirname | sort -u)

cross: toolchain
	@set -e; for target in linux/amd64 linux/arm64 darwin/arm64 windows/amd64; do \
		echo "build and vet for $$target"; \
		export CGO_ENABLED=0 GOOS=$${target%/*} GOARCH=$${target#*/}; \
		go build ./...; \
		go vet ./...; \
	done

lint: $(LINT)
	@sh packaging/need.sh lint
	shellcheck $(SCRIPTS)
	sh packaging/clients.sh lint
	$(LINT) run ./...

fuzz: toolchain
	@sh packaging/fuzz.sh '$(FUZZTIME)' $(UNITS)

# As an ordinary user, with the peers if the node_modules in PEERS or npm's global one has them.
bench: toolchain
	@sh packaging/need.sh test
	@. packaging/lib.sh && AIRLOCK_TEST_TOOLS=$$(test_tools) AIRLOCK_TEST_USER=ordinary AIRLOCK_TEST_PEERS="$${PEERS:-$$(npm root -g)}" \
		go test -v -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 1h ./integration/bench

install: build
	@sh packaging/install.sh install

uninstall:
	@sh packaging/install.sh uninstall

dist: $(NFPM) | toolchain
	@sh packaging/need.sh dist
	@NFPM='$(NFPM)' sh packaging/dist.sh

clean:
	rm -rf bin dist .tools

toolchain:
	@sh packaging/toolchain.sh

$(LINT): | toolchain
	GOOS= GOARCH= GOFLAGS= GOBIN='$(@D)' go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

$(NFPM): | toolchain
	GOOS= GOARCH= GOFLAGS= GOBIN='$(@D)' go install github.com/goreleaser/nfpm/v2/cmd/nfpm@$(NFPM_VERSION)
