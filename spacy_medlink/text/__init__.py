"""Strings: normal forms, abbreviations, spelling, coordination and dictionary matching."""
