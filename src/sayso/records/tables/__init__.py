"""What the sources that are read whole share: files and Google Sheets.

`parser` turns a file's bytes into a `table`, by way of `delimited` or `workbook`, and `header`
finds the columns. `source` answers lookups from the table.
"""
