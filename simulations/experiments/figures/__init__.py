"""The figures of each group of experiments."""
