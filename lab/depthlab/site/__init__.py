"""Building and serving the static site."""
