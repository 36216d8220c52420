"""Every method: its one definition, and the table that names it."""
