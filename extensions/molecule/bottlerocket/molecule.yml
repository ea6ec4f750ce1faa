---
# The example fleet's manifests, for hosts that cannot be reached.
{}
