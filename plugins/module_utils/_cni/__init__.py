"""The plugins on a node: looking at them, replacing them, and the install record."""
