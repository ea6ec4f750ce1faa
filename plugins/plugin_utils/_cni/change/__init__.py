"""Which files to install, put back or remove."""
