"""Giving the result back: a merge patch for the user's own object, and a fragment for Terraform."""
