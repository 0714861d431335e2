"""The experiments, which are not part of the installed package. See docs/simulations.md."""
