"""Adapters between Gymnasium environments and MDPs."""
