"""Workloads against nodes."""
