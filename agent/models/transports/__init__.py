"""One module for each protocol. Each writes a prompt in its format, and reads the stream that answers it."""
