"""The HEXQ agents."""
