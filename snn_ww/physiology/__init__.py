"""Stimuli, and measurements of single cells from their recorded spikes. See docs/physiology.md."""
