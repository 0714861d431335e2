"""All that a model has learned, and its file. See docs/storage.md."""
