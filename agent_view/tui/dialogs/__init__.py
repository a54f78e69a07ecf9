"""Modal screens. Each is pushed by the dashboard and answers with what the user chose."""
