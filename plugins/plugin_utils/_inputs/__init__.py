"""Floor 4: what a run understood of its manifests, file by file, and what it has to say of them as a whole."""
