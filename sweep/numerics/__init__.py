"""Compiled building blocks. They know nothing of methods, specs or stores."""
