"""The engine: from checked points to stored rows, in this process or on Ray."""
