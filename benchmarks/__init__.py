"""Speed and memory, measured beside the alternatives. See docs/performance.md."""
