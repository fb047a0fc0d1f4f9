"""The board, the inbox and the packet."""
