"""Archives of plugins: downloading one, and reading programs out of it."""
