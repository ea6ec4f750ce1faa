"""The objects that user data is rendered from, one reader for each tool."""
