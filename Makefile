PYTHON ?= python3
VENV := .venv
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)
export ANSIBLE_COLLECTIONS_PATH := $(CURDIR)/collections

.DEFAULT_GOAL := help
.PHONY: help demo test lint pytest

help: ## List the targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | expand -t 16

build/plugins/debian:
	tools/fetch-debs.sh build/debs/plugins containernetworking-plugins
	mkdir -p $(@D) && mv build/debs/plugins/usr/lib/cni $@

-include tests/lab/lab.mk
