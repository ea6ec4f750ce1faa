"""Floor 4: the list of domains. The verdict, the report and the plan know them only through it."""
