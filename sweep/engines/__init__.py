"""The exact and the simulation engine. They take definitions and arrays, and return arrays."""
