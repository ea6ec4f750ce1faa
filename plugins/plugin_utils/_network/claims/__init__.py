"""What each of the operator's documents says about the network. One reader for each kind."""
