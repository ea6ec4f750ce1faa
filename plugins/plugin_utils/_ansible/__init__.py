"""Beside the floors: the only package that imports Ansible."""
