"""The measurements and figures that the scripts in simulations/ put together."""
