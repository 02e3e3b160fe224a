"""`sayso demo`: the real processes, on a sample shop in a folder that is thrown away."""
