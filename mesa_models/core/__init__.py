"""What both papers share: compiling, the Q-update, parameters and the base model."""
