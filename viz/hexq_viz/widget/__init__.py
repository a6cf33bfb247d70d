"""The editor: a notebook widget that rebuilds the hierarchy after each edit of the model."""
