"""Plans: blocks of cells with their estimated cost. Planning reads a store and writes nothing."""
