"""Documents that hold other documents, or a chart's values. One reader for each tool; unwrap.py lists them."""
