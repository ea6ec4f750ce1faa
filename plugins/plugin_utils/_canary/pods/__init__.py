"""One round of canaries: their pods, their requests to the API server, and what came of them."""
