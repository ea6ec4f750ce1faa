"""What the module, the check across the fleet and the filters do, from start to end."""
