"""From a file, or a named data set, to a table with labels. docs/data.md states the rules.

The values and the labels are the evidence. What they do not settle is refused, with the setting
that settles it. `table.read_table` takes these steps:

1. `sources` tells the format. `text` and `excel` give its rows.
2. `header` finds where the numbers begin, and `sheet` has pandas parse them.
3. `layout` decides which columns are values and which way the genes run. The result is a `Matrix`,
   which `geo`, `gct` and `memory` make directly.
4. `tidying` leaves out what is no gene or no sample.
5. `labels` reads the labels, `joining` and `names` line them up, and `classes` picks their
   column.

`settings`, `named`, `loaded`, `transforms` and `leaks` can be imported without pandas.
"""
