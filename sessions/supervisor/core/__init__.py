"""What every other layer of the supervisor stands on."""
