"""The backend-neutral description of a drawing."""
