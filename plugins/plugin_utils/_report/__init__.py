"""Floor 4: the verdict as a summary, JSON, JUnit and a page."""
