"""Reading web pages: where a request may go, the download, and the page's text."""
