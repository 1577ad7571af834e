"""The `medlink` command: argument parsing and printing."""
