"""Export and import. `contents.py` says what travels, and `parcel.py` how it is laid out in a file."""
