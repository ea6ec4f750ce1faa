"""From what a variable asks, or from the record, to the edits that a node needs."""
