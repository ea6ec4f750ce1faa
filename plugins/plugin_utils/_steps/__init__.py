"""Floor 2: what a domain is, its step and that step's outcome, the survey that steps share, and the ledger."""
