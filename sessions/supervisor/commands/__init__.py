"""What clients ask for, where no lower layer answers it alone."""
