"""Floor 2: conflists as libcni loads them, and the providers that write them."""
