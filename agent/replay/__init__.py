"""Re-renders recorded work under a policy. The actions are held fixed, and no model is called."""
