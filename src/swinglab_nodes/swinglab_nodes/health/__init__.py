"""Noticing and reporting what is dead, silent or at fault."""
