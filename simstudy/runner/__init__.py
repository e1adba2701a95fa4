"""Running studies: work units, workers, the journal, and the cube that they fill."""
