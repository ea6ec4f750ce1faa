"""What the module, the plan and the filters do, from start to end."""
