"""The built-in experiments, a module each, written on the public author interface."""
