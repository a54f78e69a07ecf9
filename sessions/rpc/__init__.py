"""How a client and the supervisor talk."""
