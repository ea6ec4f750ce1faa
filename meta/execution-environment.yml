---
# The collection needs no Python or system package beyond ansible-core's own.
version: 1
dependencies: {}
