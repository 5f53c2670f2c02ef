"""A database with every kind of record in every state, and what its release answered about it.

record_database.py writes one into tests/interop/formats/N/rich.
"""
