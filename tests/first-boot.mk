# What the tests of the first-boot files run.
.PHONY: first-boot-tools

first-boot-tools: build/cloud-init ## Fetch cloud-init, which judges our user data

# With those of its libraries that the venv lacks. It is only unpacked: installed, it would take over the machine's boot.
build/cloud-init:
	tools/fetch-debs.sh $@.new cloud-init python3-configobj python3-json-pointer python3-jsonpatch python3-oauthlib \
		python3-six
	mv $@.new $@
