"""Checking the lab in a browser: against the reference, and as a visitor uses it."""
