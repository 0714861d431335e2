"""Neurons and learning rules in Brian2's notation, and their translation for other simulators."""
