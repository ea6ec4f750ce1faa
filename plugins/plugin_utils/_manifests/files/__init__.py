"""From the entries of nodeready_manifests to documents: finding files, parsing each, and passing over strays."""
