"""What tree-sitter can tell about a file: definitions, outlines and syntax errors."""
