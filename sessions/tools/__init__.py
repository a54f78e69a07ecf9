"""What the model can do, one module to a family."""
