"""Three model APIs behind one stream of events."""
