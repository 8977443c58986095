"""The alternatives that the framework is timed against, as programs of their own."""
