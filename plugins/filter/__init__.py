"""Refuses a controller that is too old. From a filter's own file, Ansible would only warn, once for each file."""

from .. import plugin_utils  # noqa: F401
