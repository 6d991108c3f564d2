"""The `lbf` command: one module for each subcommand."""
