"""Every parameter of the estimators, with its default and its bounds, and the presets."""
