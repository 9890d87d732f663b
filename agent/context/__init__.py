"""What the model is sent, as a pure function of events and policy: no disk, no clock."""
