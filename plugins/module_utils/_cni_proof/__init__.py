"""The node's half of the proof: run chains of plugins for a pretend pod."""
