"""What the sources that are read whole share: files and Google Sheets."""
