"""One problem generator for each homework topic."""
