"""Stimuli for experiments on perception. See docs/perception.md."""
