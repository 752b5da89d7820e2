"""Coil Sync keeps a steel-coil inventory equal to an ERP database."""
