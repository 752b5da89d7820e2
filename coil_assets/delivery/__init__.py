"""Hands rows and messages to other systems: the one HTTP client, retry rule and encoding."""
