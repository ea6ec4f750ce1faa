"""Prove a node's plugins by running its networks as its runtime would."""
