"""Floor 4: from every host's outcomes to the verdict of the run."""
