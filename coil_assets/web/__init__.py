"""The console: pages and an API over the same queries and actions as the command line."""
