"""Records which lines single tests execute, in a short run that has no say in any verdict."""
