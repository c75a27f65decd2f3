"""Reading a labelled table from a CSV file or a workbook. Start at `table.read_table`, which lists the steps."""
