"""What the Bottlerocket step tells of a host, and its section of the page."""
