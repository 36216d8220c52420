"""Runs a plan as Dask graphs. The only code that knows clusters. It reports by events, and prints nothing."""
