"""Reading a labelled table from a CSV file or a workbook."""
