"""Commands that keep running in the background, such as a development server."""
