"""Throwaway namespaces, in which the node is read-only."""
