"""Mentions in, decisions out. Knows nothing of spaCy documents."""
