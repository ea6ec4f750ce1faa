"""report.html and its templates."""
