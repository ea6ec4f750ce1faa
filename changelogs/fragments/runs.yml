---
minor_changes:
  - Each run has a ``run_id``. A summary that reports changes prints the command that undoes exactly them, with the new variable ``nodeready_run``. Without it, ``rollback`` says for each node which run it undid.
