"""The figures of the overview page. The database counts; docs/reviewing.md defines each."""
