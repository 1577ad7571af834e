"""Scoring a pipeline on annotated documents."""
