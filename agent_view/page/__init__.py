"""The browser page. Its screens are made here, as trees of nodes, and `static/` keeps the document like them."""
