"""The container runtimes on a node: finding them, their files without secrets, and CRI."""
