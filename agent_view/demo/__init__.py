"""A tour of Agent View: the real engine, on a scratch repository, with a scripted model."""
