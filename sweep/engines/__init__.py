"""The exact and the simulation engine. They take definitions and arrays, and return arrays."""

import numpy as np

# glibc keeps freed memory for reuse only in blocks as large as the largest that it has freed so far
# (mallopt(3), M_MMAP_THRESHOLD). Without this one, the engines' temporaries fault their pages in anew.
np.empty(8_000_000, np.uint8)
