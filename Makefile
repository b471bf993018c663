# Tools come from KUBEBUILDER_ASSETS if it has them, and are otherwise provisioned under target/tools.
export PATH := $(if $(KUBEBUILDER_ASSETS),$(KUBEBUILDER_ASSETS):)$(CURDIR)/target/tools/bin:$(PATH)

.PHONY: help tools test test-oldest test-corpus test-system demo e2e-tools e2e bench bench-scale soak fuzz lint

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  %-12s %s\n", $$1, $$2}' Makefile

tools: ## Provision a control plane, kubectl, Helm and kustomize
	@scripts/provision etcd kube-apiserver kube-controller-manager kube-scheduler kubectl helm kustomize

test: tools ## Run the tests, against a real API server
	cargo test --locked --no-fail-fast

test-oldest: ## Run the API server's tests on Kubernetes 1.30 with Helm 3; ONLY='NAME...' picks some
	@scripts/provision --oldest etcd kube-apiserver kube-controller-manager kube-scheduler kubectl helm kustomize
	@# The migration tests' old engine is a MutatingAdmissionPolicy, which Kubernetes 1.30 does not have.
	KUBEBUILDER_ASSETS=$(CURDIR)/target/tools-oldest/bin cargo test --locked --test api -- --skip promises::migration $(ONLY)

test-corpus: tools ## Run the tests on public workloads; needs ../shared/corpus
	@scripts/provision kyverno
	cargo test --locked --no-fail-fast --tests -- --ignored --show-output corpus

test-system: tools ## Run the tests that need nginx, java and docker-registry on PATH
	@scripts/provision cosign
	cargo test --locked --no-fail-fast --tests -- --ignored nginx jvm docker_registry

demo: tools ## Show defaults, a sidecar upgrade and a rejection on a throwaway control plane
	@cargo test --locked --quiet --test api -- --nocapture demo::

e2e-tools: tools
	@scripts/provision minio mc

e2e: e2e-tools ## Test the image and the chart on a disposable cluster: make e2e KUBECONFIG=FILE
	$(if $(filter command,$(origin KUBECONFIG)),,$(error name a disposable cluster: make e2e KUBECONFIG=FILE))
	scripts/e2e "$(KUBECONFIG)"

bench: tools ## Compare speed with OPA and others, and time each decision
	@scripts/provision opa
	cargo bench --locked --profile dist --bench peers --bench decisions

bench-scale: tools ## Measure memory and plan with 5,000 workloads and 20,000 Secrets
	cargo bench --locked --profile dist --bench scale

soak: tools ## Keep the server under load while policies and certificates change
	cargo bench --locked --profile dist --bench peers -- soak

fuzz: ## Fuzz the parsers; needs cargo-fuzz
	fuzz/run

lint: ## Check formatting, clippy, shell scripts and licences; needs shellcheck
	@scripts/provision cargo-deny
	cargo fmt --all --check
	cargo check --locked
	cargo clippy --locked --workspace --all-targets -- --deny warnings
	git grep -lE '^#!.*(/| )(ba)?sh$$' -- ':!*.md' ':!*.rs' | xargs shellcheck
	cargo deny check licenses bans
