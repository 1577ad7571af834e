"""Readers of terminologies, one source format a file."""
