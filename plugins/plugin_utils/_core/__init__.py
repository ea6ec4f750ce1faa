"""Floor 1: findings, variables, versions, parsers, data files and atomic files."""
