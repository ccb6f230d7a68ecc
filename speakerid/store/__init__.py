"""A bank's SQLite file. It keeps arrays without knowing what they mean."""
