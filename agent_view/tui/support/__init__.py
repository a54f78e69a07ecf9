"""What the widgets, panes and dialogs share."""
