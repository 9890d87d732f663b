"""Reports as documents, and the formats that they are written in."""
