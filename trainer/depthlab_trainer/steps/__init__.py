"""The ways to take one training step, and the choice among them."""
