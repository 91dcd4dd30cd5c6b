"""The PyTorch float32 oracle. It is written to be read, and shares no arithmetic with an engine."""
