"""Reads and writes dumps, scale files and results. Nothing here depends on a framework."""
