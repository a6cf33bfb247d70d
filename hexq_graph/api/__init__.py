"""The entry points that compose the layers below."""
