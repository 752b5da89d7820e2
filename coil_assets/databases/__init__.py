"""Outside databases: statements, the watermark, and one module per database."""
