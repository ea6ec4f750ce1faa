"""What serves a run that is repeated: the comparison with an earlier report, and metrics."""
