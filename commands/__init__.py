"""The write side: the action catalog, the gate and the handlers."""
