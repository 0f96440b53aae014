SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := help
.PHONY: help build demo dev test test-all test-matrix test-nautobot soak fuzz bench lint generate

# Runs a command with a fresh lab, and stops the lab whatever happens.
WITH_LAB := tests/with-lab
LINTERS := .lab/lint/bin
SCRIPTS := .ci/run cli/from-source tests/with-lab tests/demo/run tests/fuzz/run
# The tests mostly wait for the lab, so more of them run at once than there are cores.
export RUST_TEST_THREADS ?= 6
# Other kinds take the same code through these scenarios, so only test-all has the time for them.
REPEATS := $(addprefix every_kind::,deploy_template:: inspection_rule:: router_flavor:: subnet_pool::) \
	$(addprefix alone::,deploy_template:: router_flavor:: subnet_pool::)

help: ## List the tasks
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-14s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build the programs and the tests
	cargo build --locked --workspace --all-targets

demo: build ## Tell the story on real Kubernetes, Ironic and Neutron
	@LAB_NAME=demo $(WITH_LAB) tests/demo/run story

dev: build ## Leave the lab, the webhook and the reconciler running, until Ctrl-C
	@LAB_NAME=demo $(WITH_LAB) tests/demo/run stay

test: build ## Run the unit, property and end-to-end tests; ONLY=name picks some
	tests/lab/lab tools
	$(WITH_LAB) cargo test --locked --workspace --no-fail-fast -- \
		$(or $(ONLY),$(addprefix --skip=,$(REPEATS)))

test-all: ## As test, with every scenario for every kind
	$(MAKE) test REPEATS=

test-matrix: build ## Run the end-to-end tests on MariaDB, on 2025.1 and on 2024.1; ONLY=name picks some
	for variant in LAB_MARIADB=1 LAB_RELEASE=2025.1 LAB_RELEASE=2024.1; do \
		env $$variant tests/lab/lab tools; \
		env $$variant $(WITH_LAB) cargo test --locked --workspace --test e2e -- $(ONLY); \
	done

test-nautobot: build ## Test against a real Nautobot; REGENERATE=1 records its answers
	REAL_NAUTOBOT=1 $(WITH_LAB) bash -c 'tests/lab/lab nautobot && eval "$$(tests/lab/lab env)" \
		&& cargo test --locked --workspace --test e2e nautobot'

soak: build ## Run the storm at length; SEED=n picks another one
	STORM_OPERATIONS=2000 STORM_RESTARTS=50 STORM_SEED=$(or $(SEED),1) \
		$(WITH_LAB) cargo test --locked --workspace --test e2e storm -- --nocapture

fuzz: ## Fuzz our parsers with cargo-fuzz; ONLY=name picks some, and TIME=n gives each n seconds
	tests/fuzz/run $(or $(TIME),180) $(ONLY)

# Ironic's periodic power check of 5,000 nodes would take both cores.
bench: ## Measure release builds on the lab; ONLY=name picks a part, as docs/performance.md lists them
	cargo build --locked --release --workspace
	OS_CONDUCTOR__SYNC_POWER_STATE_INTERVAL=0 $(WITH_LAB) target/release/openstack-sync-bench $(ONLY)

lint: $(LINTERS)/ruff ## Check formatting and lints of the Rust, Python and shell code
	cargo fmt --check
	cargo clippy --locked --all-targets --features openstack-sync-fuzz/targets -- -D warnings
	$(LINTERS)/ruff check
	$(LINTERS)/ruff format --check
	$(LINTERS)/mypy
	$(LINTERS)/shellcheck $(SCRIPTS)

generate: build ## Rewrite the generated files
	REGENERATE=1 cargo test --locked --workspace --test e2e generated

$(LINTERS)/ruff: .ci/linters.txt
	python3 -m venv .lab/lint
	$(LINTERS)/pip install --quiet --requirement $<
	@touch $@
