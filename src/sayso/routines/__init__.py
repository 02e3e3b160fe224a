"""The watch that the leading server keeps over Sayso itself. `server/routines.py` sets the pace."""
