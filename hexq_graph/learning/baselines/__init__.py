"""Flat and MAXQ agents that serve as baselines for HEXQ."""
