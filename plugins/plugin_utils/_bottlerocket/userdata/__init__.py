"""From layers of settings to the files that a machine is given."""
