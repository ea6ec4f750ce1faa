PYTHON ?= python3
VENV := .venv
NEWEST := build/venv-newest
IMPORTER := build/venv-importer
CORE_ONLY := build/venv-core
NEWEST_TESTS ?= not package and not long
PYTEST_ARGS ?= --numprocesses auto --dist loadfile --quiet
# Found before PATH changes, so that one environment is never made from another.
override PYTHON := $(or $(shell command -v $(PYTHON)),$(PYTHON))
export PYTHON
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)
export ANSIBLE_COLLECTIONS_PATH := $(CURDIR)/collections

.DEFAULT_GOAL := help
.PHONY: help demo test test-full tools lint pytest pytest-newest dist docs picture lock add-release clean

help: ## List the targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | expand -t 18

demo: $(VENV)/.demo ## Run site.yml on the example fleet, whose nodes are sandboxes under build/
	@! command -v apt-get >/dev/null || $(MAKE) --silent build/plugins/debian
	$(VENV)/bin/ansible-playbook site.yml

test: ## Fetch the tools, then run every check and test
	$(MAKE) --jobs 3 --output-sync tools lint
	$(MAKE) molecule pytest pytest-newest

test-full: ## The same, with the sampled comparisons run whole
	NODEREADY_FULL=1 $(MAKE) test

tools: $(VENV)/.dev $(NEWEST)/.test lab-tools first-boot-tools ## Fetch all that the tests need
tools: $(IMPORTER)/.importer $(CORE_ONLY)/.demo

lint: $(VENV)/.dev ## Run ruff, mypy, shellcheck and ansible-lint
	ruff check
	ruff format --check
	mypy
	shellcheck .ci/run tools/*.sh tests/lab/*.sh tests/vm/*.sh
	antsibull-changelog lint-changelog-yaml changelogs/changelog.yaml
	ansible-lint

pytest: tools ## Run the tests on the ansible-core that PYTHON gets: with 3.11, the oldest
	$(VENV)/bin/pytest $(PYTEST_ARGS)

pytest-newest: tools ## Run them on the newest ansible-core; NEWEST_TESTS="not package" adds the long ones
	$(NEWEST)/bin/pytest $(PYTEST_ARGS) -m "$(NEWEST_TESTS)"

dist: $(VENV)/.demo ## Build the collection's tarball in dist/
	$(VENV)/bin/ansible-galaxy collection build --force --output-path dist

docs: $(VENV)/.dev ## Write the generated pages: the finding codes and the changelog
	python tools/findings_page.py
	antsibull-changelog generate

picture: $(VENV)/.dev lab-clients demo ## Take the README's picture of the example fleet's report
	python tools/report_picture.py

add-release: $(VENV)/.demo ## Pin the digests of a CNI release: make add-release VERSION=1.9.2
	$(VENV)/bin/python tools/add_release.py $(VERSION)

lock: ## Write the lock files from requirements/*.in; needs uv
	for name in demo test dev importer; do \
		uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-header --no-annotate \
			requirements/$$name.in --output-file requirements/$$name.txt || exit; \
	done

clean: ## Remove all that make made
	rm -rf $(VENV) build dist nodeready-output

$(VENV)/.demo $(VENV)/.dev: $(VENV)/.%: requirements/%.txt
	tools/make-venv.sh $(PYTHON) $(VENV) $<
	touch $@

$(NEWEST)/.test: requirements/test.txt | build/python3.13
	tools/make-venv.sh build/python3.13/bin/python3.13 $(@D) $<
	touch $@

$(IMPORTER)/.importer: requirements/importer.txt
$(CORE_ONLY)/.demo: requirements/demo.txt
$(IMPORTER)/.importer $(CORE_ONLY)/.demo:
	tools/make-venv.sh $(PYTHON) $(@D) $<
	touch $@

build/plugins/debian:
	tools/fetch-debs.sh build/debs/plugins containernetworking-plugins
	mkdir -p $(@D) && mv build/debs/plugins/usr/lib/cni $@

molecule bench test-vm: $(VENV)/.dev
include tests/lab/lab.mk tests/first-boot.mk
