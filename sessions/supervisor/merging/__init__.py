"""Landing tasks on their targets, and taking that back."""
