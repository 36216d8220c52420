"""The same methods, applied to real samples."""
