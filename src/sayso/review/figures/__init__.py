"""The figures of the overview page. The database counts; docs/overview.md defines each."""
