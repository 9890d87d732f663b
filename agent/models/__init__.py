"""Language models: providers through litellm, and the embedded one."""
