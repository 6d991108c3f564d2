"""From the runtime's source to machine code: portable IR, made for a CPU, kept and loaded."""
