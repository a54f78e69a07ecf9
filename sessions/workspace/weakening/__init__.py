"""Whether a change makes an existing test or check easier to pass. What cannot be shown harmless counts as that."""
