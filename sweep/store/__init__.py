"""Stores: the only code that knows Zarr. docs/store-format.md describes what it writes."""
