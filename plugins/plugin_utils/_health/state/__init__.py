"""The node's own state, which the proof's clean namespace hides."""
