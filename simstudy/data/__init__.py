"""Where values come from: readers, named data sets, noise banks and the generator."""
