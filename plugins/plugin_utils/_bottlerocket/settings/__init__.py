"""The OS's settings model, and judging settings against it."""
