"""From a row's cells to a record, whatever the source."""
