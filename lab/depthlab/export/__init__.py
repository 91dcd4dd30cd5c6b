"""A trained model in forms that run without Depth Lab. See docs/models.md."""
