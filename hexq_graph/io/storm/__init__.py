"""Read PRISM programs and Storm's DRN and explicit files, through stormpy."""
