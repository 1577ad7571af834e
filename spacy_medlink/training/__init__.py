"""Building and training pipelines."""
