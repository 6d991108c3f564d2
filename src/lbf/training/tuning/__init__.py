"""Building on a finished model, the base: its fit gives the start, and a cascade goes on."""
