"""YAML as kubectl reads it, within limits."""

from .builder import parse_yaml as parse_yaml
