"""What goes into a session besides the work: the prefix, the policy, instructions, skills and mentions."""
