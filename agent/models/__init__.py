"""Language models: providers, reached through one transport for each protocol, and the embedded model."""
