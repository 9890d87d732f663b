"""Ways to show code that the reading tools share."""
