"""From a file, or a named data set, to a table with labels. Only `table` imports pandas."""
