"""The product's own database, on SQLite or PostgreSQL."""
