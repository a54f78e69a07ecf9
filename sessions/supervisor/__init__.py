"""The one background process that runs every task of a home."""
