"""From a kernel's program to an object file. This runs in a process of its own."""
