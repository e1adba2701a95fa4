"""Setting simulated arrays beside real ones that the noise model has not seen."""
