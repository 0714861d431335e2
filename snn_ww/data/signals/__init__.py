"""Inputs that unfold in time: event recordings, sounds and spike trains."""
